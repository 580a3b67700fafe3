#include "app/process_pool.h"

#include "app/messages.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>

namespace switchyard::app {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int stopSignals[] = {SIGINT, SIGTERM, SIGHUP};
constexpr int pollMilliseconds = 50;

volatile std::sig_atomic_t caughtSignal = 0;

/// Notes the stop signals while it lives, other than those that are ignored.
class SignalCatcher {
public:
    SignalCatcher()
    {
        for (const int number : stopSignals) {
            if (std::signal(number, [](int caught) { caughtSignal = caught; }) == SIG_IGN)
                std::signal(number, SIG_IGN);
        }
    }
    SignalCatcher(const SignalCatcher &) = delete;
    SignalCatcher &operator=(const SignalCatcher &) = delete;

    ~SignalCatcher()
    {
        for (const int number : stopSignals) {
            if (std::signal(number, SIG_DFL) == SIG_IGN)
                std::signal(number, SIG_IGN);
        }
        if (caughtSignal)
            std::raise(caughtSignal);
    }
};

struct Child {
    size_t index;
    int pipe;
    Clock::time_point started;
    TaskOutcome outcome;
};

[[noreturn]] void runChild(int pipe, const std::function<std::string()> &task)
{
    // The parent hears the same signals and kills this process, which also ends if the parent is killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const std::string result = task();
        for (std::string_view rest = result; !rest.empty();) {
            const ssize_t written = write(pipe, rest.data(), rest.size());
            if (written < 0 && errno != EINTR)
                _exit(1);
            rest.remove_prefix(std::max<ssize_t>(written, 0));
        }
    } catch (...) {
        printError(describeCurrentException());
        _exit(1);
    }
    _exit(0);
}

Child start(size_t index, const std::function<std::string(size_t)> &task)
{
    int ends[2] = {-1, -1};
    std::fflush(nullptr);
    const pid_t process = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (process < 0)
        throw Error(fmt::format("No process can be started: {}.", std::strerror(errno)), "Try a smaller -j.");
    if (process == 0)
        runChild(ends[1], [&] { return task(index); });
    close(ends[1]);
    return {index, ends[0], Clock::now(), {.process = process}};
}

/// Returns false once the child has closed its end.
bool readSome(Child &child)
{
    char buffer[1 << 16];
    const ssize_t count = read(child.pipe, buffer, sizeof buffer);
    child.outcome.result.append(buffer, std::max<ssize_t>(count, 0));
    return count > 0 || (count < 0 && errno == EINTR);
}

void reap(Child &child, double seconds)
{
    int status = 0;
    while (waitpid(child.outcome.process, &status, 0) < 0 && errno == EINTR) {
    }
    close(child.pipe);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    if (caughtSignal)
        child.outcome.failure = "It was interrupted.";
    else if (child.outcome.timedOut)
        child.outcome.failure = fmt::format("It took more than {} s, and was stopped.", seconds);
    else if (WIFSIGNALED(status))
        child.outcome.failure = fmt::format("Its process ended on a signal: {}.", strsignal(WTERMSIG(status)));
    else
        child.outcome.failure = "Its process failed.";
}

} // namespace

void runInProcesses(size_t count, PoolLimits limits, const std::function<std::string(size_t)> &task,
                    const std::function<void(size_t, const TaskOutcome &)> &finish)
{
    const SignalCatcher catcher;
    std::vector<Child> running;
    for (size_t next = 0; (next < count && !caughtSignal) || !running.empty();) {
        while (next < count && !caughtSignal && std::ssize(running) < limits.processes)
            running.push_back(start(next++, task));
        std::vector<pollfd> pipes;
        for (const Child &child : running)
            pipes.push_back({.fd = child.pipe, .events = POLLIN});
        poll(pipes.data(), pipes.size(), pollMilliseconds);
        for (size_t i = running.size(); i-- > 0;) {
            Child &child = running[i];
            const std::chrono::duration<double> elapsed = Clock::now() - child.started;
            child.outcome.timedOut = limits.seconds > 0 && elapsed.count() > limits.seconds;
            if (child.outcome.timedOut || caughtSignal)
                kill(child.outcome.process, SIGKILL);
            if (pipes[i].revents == 0 || readSome(child))
                continue;
            reap(child, limits.seconds);
            finish(child.index, child.outcome);
            running.erase(running.begin() + static_cast<ptrdiff_t>(i));
        }
    }
}

} // namespace switchyard::app
