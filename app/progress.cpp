#include "app/progress.h"

#include "app/command_context.h"
#include "app/messages.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>

namespace switchyard::app {
namespace {

constexpr std::chrono::milliseconds drawingInterval(100);
constexpr size_t barWidth = 20;

/// 0 unless standard error is a terminal that can wipe a line, and this program is not in its background.
size_t terminalWidth()
{
    const char *kind = std::getenv("TERM");
    const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
    if (!::isatty(STDERR_FILENO) || (kind && std::string_view(kind) == "dumb")
        || (foreground > 0 && foreground != ::getpgrp()))
        return 0;
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string barOf(std::optional<double> share, size_t tick)
{
    std::string bar(barWidth, '-');
    if (share)
        std::fill_n(bar.begin(), static_cast<size_t>(std::clamp(*share, 0.0, 1.0) * barWidth), '#');
    for (size_t i = 0; !share && i < 3; ++i)
        bar[(tick + i) % barWidth] = '#';
    return bar;
}

/// The end of a path tells the most. No character is wider than its bytes are many.
std::string tailOf(const std::string &text, size_t most)
{
    if (text.size() <= most)
        return text;
    const std::string_view dots = "...";
    size_t start = text.size() - (most - std::min(most, dots.size()));
    while (start < text.size() && U8_IS_TRAIL(text[start]))
        ++start;
    return start == text.size() ? "" : std::string(dots) + text.substr(start);
}

} // namespace

ProgressBar::~ProgressBar()
{
    setStatusLine("");
}

void ProgressBar::show(std::optional<double> share, const std::string &step, const std::string &subject)
{
    const Clock::time_point now = Clock::now();
    if (now < m_nextDrawing)
        return;
    m_nextDrawing = now + drawingInterval;
    // A line that wraps cannot be wiped.
    const size_t room = std::max<size_t>(terminalWidth(), 1) - 1;
    const int64_t seconds = std::chrono::duration_cast<std::chrono::seconds>(now - m_start).count();
    const std::string head = fmt::format("[{}] {}:{:02} {}  ", barOf(share, (now - m_start) / drawingInterval),
                                         seconds / 60, seconds % 60, step);
    setStatusLine(head.size() < room ? head + tailOf(printable(subject), room - head.size()) : head.substr(0, room));
}

void ProgressBar::show(Phase phase, const std::string &model)
{
    const double share = (static_cast<int>(phase) + 0.5) / (static_cast<int>(Phase::Writing) + 1);
    show(phase <= Phase::Writing ? std::optional(share) : std::nullopt, std::string(describePhase(phase)), model);
}

ModelProgress::ModelProgress(std::string model)
{
    commandContext().onPhase = [this](Phase phase) { m_phase = phase; };
    if (!::isatty(STDERR_FILENO))
        return;
    const auto paint = [this, model = std::move(model)](const std::stop_token &stop) {
        ProgressBar bar;
        std::mutex mutex;
        std::unique_lock lock(mutex);
        for (std::condition_variable_any alarm; !stop.stop_requested();) {
            bar.show(m_phase, model);
            alarm.wait_for(lock, stop, drawingInterval, [] { return false; });
        }
    };
    try {
        m_painter = std::jthread(paint);
    } catch (const std::system_error &) {
        return; // There is no room for a thread, and the work can do without a bar.
    }
}

ModelProgress::~ModelProgress()
{
    commandContext().onPhase = nullptr;
    end();
}

void ModelProgress::end()
{
    m_painter = {};
}

} // namespace switchyard::app
