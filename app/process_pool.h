#pragma once

#include "core/pipeline/phase.h"

#include <functional>
#include <string>

namespace switchyard::app {

struct TaskOutcome {
    /// What the task returned, if it did.
    std::string result;
    /// Otherwise a sentence on how it ended.
    std::string failure;
    bool timedOut = false;
    int process = 0;
};

struct PoolLimits {
    int processes = 1;
    /// For each task; 0 sets none.
    double seconds = 0;
};

/// Numbered tasks. Only `run` is called in a task's own process.
struct Tasks {
    size_t count = 0;
    /// Gives text with no zero byte.
    std::function<std::string(size_t)> run;
    /// Returns whether the other tasks are still wanted.
    std::function<bool(size_t, const TaskOutcome &)> finish;
    /// Called several times a second, with the task that has run the longest.
    std::function<void(size_t, Phase)> watch;
};

/// Runs each task in a process of its own, so that one that crashes, hangs or runs out of memory harms no other. Their
/// messages are printed by this process, and none of them outlives it.
///
/// On Ctrl-C or SIGTERM the running tasks are killed and finished, and then the signal ends the program.
void runInProcesses(const Tasks &tasks, PoolLimits limits);

} // namespace switchyard::app
