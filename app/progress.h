#pragma once

#include "core/pipeline/phase.h"

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

namespace switchyard::app {

/// A bar below the messages, with the time so far. It shows only if standard error is a terminal and the work has
/// taken half a second, and leaves no trace.
class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(const ProgressBar &) = delete;
    ProgressBar &operator=(const ProgressBar &) = delete;
    ~ProgressBar();

    /// To be called several times a second. With no `share`, from 0 to 1, the bar only shows that there is life.
    void show(std::optional<double> share, const std::string &step, const std::string &subject);
    void show(Phase phase, const std::string &model);

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point m_start = Clock::now();
    Clock::time_point m_nextDrawing = m_start + std::chrono::milliseconds(500);
};

/// Shows the phases of the command's work on one model, from a thread of its own.
class ModelProgress {
public:
    explicit ModelProgress(std::string model);
    ~ModelProgress();

    /// To be called before results are printed.
    void end();

private:
    std::atomic<Phase> m_phase = Phase::Reading;
    std::jthread m_painter;
};

} // namespace switchyard::app
