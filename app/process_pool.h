#pragma once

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

/// Runs each task in a process of its own, so that one that crashes, hangs or runs out of memory harms no other.
/// `finish` is called here, as each ends.
///
/// On Ctrl-C or SIGTERM the running tasks are killed and finished, and then the signal ends the program.
void runInProcesses(size_t count, PoolLimits limits, const std::function<std::string(size_t)> &task,
                    const std::function<void(size_t, const TaskOutcome &)> &finish);

} // namespace switchyard::app
