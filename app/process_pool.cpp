#include "app/process_pool.h"

#include "app/command_context.h"
#include "app/messages.h"
#include "app/stop_signals.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <optional>

namespace switchyard::app {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int pollMilliseconds = 50;

/// A child sends records of one of these letters, a text, and a zero byte.
enum RecordKind : char { MessageRecord = 'm', PhaseRecord = 'p', ResultRecord = 'r' };

volatile std::sig_atomic_t caughtSignal = 0;

/// Notes a stop signal while it lives, and then lets it end the program.
class SignalCatcher {
public:
    SignalCatcher()
    {
        handleStopSignals([](int caught) { caughtSignal = caught; });
        // If the caller ignores it, no child's status can be had.
        std::signal(SIGCHLD, SIG_DFL);
    }
    SignalCatcher(const SignalCatcher &) = delete;
    SignalCatcher &operator=(const SignalCatcher &) = delete;

    ~SignalCatcher()
    {
        handleStopSignals(dieOfSignal);
        if (caughtSignal)
            dieOfSignal(caughtSignal);
    }
};

struct Child {
    size_t index;
    int pipe;
    Clock::time_point started;
    TaskOutcome outcome;
    Phase phase = Phase::Reading;
    /// The part of a record that has come so far.
    std::string record;
};

void sendRecord(int pipe, RecordKind kind, const std::string &text)
{
    const std::string record = static_cast<char>(kind) + text + '\0';
    for (std::string_view rest = record; !rest.empty();) {
        const ssize_t written = write(pipe, rest.data(), rest.size());
        if (written < 0 && errno != EINTR)
            _exit(1);
        rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

[[noreturn]] void runChild(pid_t parent, int pipe, const std::function<std::string()> &task)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    handleStopSignals(SIG_DFL); // The parent tidies up after it.
    redirectMessages([pipe](const std::string &line) { sendRecord(pipe, MessageRecord, line); });
    commandContext().onPhase = [pipe](Phase phase) {
        sendRecord(pipe, PhaseRecord, std::to_string(static_cast<int>(phase)));
    };
    try {
        sendRecord(pipe, ResultRecord, task());
    } catch (...) {
        printError(describeCurrentException());
        _exit(1);
    }
    _exit(0);
}

/// Nothing if the system has no room for another process; errno then says why.
std::optional<Child> startChild(size_t index, const Tasks &tasks)
{
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return std::nullopt;
    std::fflush(nullptr);
    const pid_t parent = getpid();
    const pid_t process = fork();
    if (process == 0)
        runChild(parent, ends[1], [&] { return tasks.run(index); });
    close(ends[1]);
    if (process > 0)
        return Child{index, ends[0], Clock::now(), {.process = process}};
    close(ends[0]);
    return std::nullopt;
}

void takeRecord(Child &child)
{
    std::string text = child.record.substr(1);
    if (child.record[0] == MessageRecord)
        printNote(text);
    else if (child.record[0] == PhaseRecord)
        child.phase = static_cast<Phase>(std::stoi(text));
    else
        child.outcome.result = std::move(text);
    child.record.clear();
}

/// Returns false once the child has closed its end.
bool readSome(Child &child)
{
    char buffer[1 << 16];
    const ssize_t count = read(child.pipe, buffer, sizeof buffer);
    std::string_view rest(buffer, std::max<ssize_t>(count, 0));
    for (size_t end = 0; (end = rest.find('\0')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
        child.record += rest.substr(0, end);
        takeRecord(child);
    }
    child.record += rest;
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
    const std::string_view phase = describePhase(child.phase);
    if (caughtSignal)
        child.outcome.failure = "It was interrupted.";
    else if (child.outcome.timedOut)
        child.outcome.failure = fmt::format("It took more than {} s, and was stopped while {}.", seconds, phase);
    else if (WIFSIGNALED(status))
        child.outcome.failure =
            fmt::format("Its process ended on a signal while {}: {}.", phase, strsignal(WTERMSIG(status)));
    else
        child.outcome.failure = fmt::format("Its process failed while {}.", phase);
}

} // namespace

void runInProcesses(const Tasks &tasks, PoolLimits limits)
{
    const SignalCatcher catcher;
    std::vector<Child> running;
    bool isWanted = true;
    const auto goesOn = [&isWanted] { return isWanted && !caughtSignal; };
    for (size_t next = 0; (next < tasks.count && goesOn()) || !running.empty();) {
        for (; next < tasks.count && goesOn() && std::ssize(running) < limits.processes; ++next) {
            std::optional<Child> child = startChild(next, tasks);
            if (!child && running.empty())
                throw Error(fmt::format("No process can be started: {}.", std::strerror(errno)), "End some others.");
            if (!child)
                break;
            running.push_back(std::move(*child));
        }
        std::vector<pollfd> pipes;
        for (const Child &child : running)
            pipes.push_back({.fd = child.pipe, .events = POLLIN});
        poll(pipes.data(), pipes.size(), pollMilliseconds);
        for (size_t i = running.size(); i-- > 0;) {
            Child &child = running[i];
            const std::chrono::duration<double> elapsed = Clock::now() - child.started;
            child.outcome.timedOut = limits.seconds > 0 && elapsed.count() > limits.seconds;
            if (child.outcome.timedOut || !goesOn())
                kill(child.outcome.process, SIGKILL);
            if (pipes[i].revents == 0 || readSome(child))
                continue;
            reap(child, limits.seconds);
            isWanted = tasks.finish(child.index, child.outcome) && isWanted;
            running.erase(running.begin() + static_cast<ptrdiff_t>(i));
        }
        if (!running.empty())
            tasks.watch(running.front().index, running.front().phase);
    }
}

} // namespace switchyard::app
