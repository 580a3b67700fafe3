#include "core/tensor/parallel.h"

#include "core/support/context.h"
#include "core/tensor/axes.h"

#include <unistd.h>
#include <unsupported/Eigen/CXX11/ThreadPool>

#include <algorithm>
#include <chrono>

namespace switchyard::math {
namespace {

/// A thread that cannot be started, as under `ulimit -v`, is left out of the pool.
struct OptionalThreads : Eigen::StlThreadEnvironment {
    // NOLINTNEXTLINE(readability-identifier-naming): Eigen calls it by this name.
    static EnvThread *CreateThread(std::function<void()> loop)
    {
        try {
            return new EnvThread(std::move(loop));
        } catch (const std::exception &) {
            return nullptr;
        }
    }
};

/// The tasks in the pool that no thread has begun.
std::atomic<int64_t> waitingTasks = 0;

/// Keeps the thread awake for a moment, since waking it would take as long as many a chunk.
void spinBrieflyWhile(const auto &condition)
{
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (condition() && std::chrono::steady_clock::now() < end) {
    }
}

/// Offers a task to the pool, which the first call starts. The task may run late, or never.
void offer(const auto &task, int cores)
{
    static const pid_t owner = getpid();
    if (getpid() != owner)
        return; // A forked process has none of the pool's threads.
    try {
        // It is never destroyed, since a forked process would wait for ever to join its threads.
        static auto *const pool = new Eigen::ThreadPoolTempl<OptionalThreads>(std::max(cores - 1, 1));
        ++waitingTasks;
        pool->Schedule([task] {
            --waitingTasks;
            task();
            spinBrieflyWhile([] { return waitingTasks == 0; });
        });
    } catch (const std::bad_alloc &) {
        return; // The caller does the work itself.
    }
}

/// What the threads of one call share. A thread that comes after the call has returned finds no chunk left.
struct Progress {
    explicit Progress(int64_t chunks) : unfinished(chunks), barrier(chunks) { errors.resize(chunks); }

    void finishOne()
    {
        barrier.Notify();
        --unfinished;
    }

    void wait()
    {
        spinBrieflyWhile([this] { return unfinished > 0; });
        barrier.Wait();
    }

    std::atomic<int64_t> next = 0;
    std::atomic<int64_t> unfinished;
    Eigen::Barrier barrier;
    std::vector<std::exception_ptr> errors;
};

} // namespace

void forEachChunk(int64_t count, int64_t chunk, double operations, const std::function<void(int64_t, int64_t)> &work)
{
    static const int cores = static_cast<int>(std::thread::hardware_concurrency());
    const int64_t chunks = (count + chunk - 1) / chunk;
    const Context &context = currentContext();
    const int allowed = context.maxThreads > 0 ? context.maxThreads : cores;
    const double threads = std::min({1.0 * allowed, operations / operationsPerThread, static_cast<double>(chunks)});
    if (threads < 2) {
        for (int64_t first = 0; first < count; first += chunk)
            work(first, std::min(first + chunk, count));
        return;
    }

    const auto progress = std::make_shared<Progress>(chunks);
    const auto takeChunks = [=, &work, &context] {
        for (int64_t index = progress->next++; index < chunks; index = progress->next++) {
            try {
                ScopedContext inherited(context);
                inherited.maxThreads = allowed / static_cast<int>(threads);
                work(index * chunk, std::min((index + 1) * chunk, count));
            } catch (...) {
                progress->errors[index] = std::current_exception();
            }
            progress->finishOne();
        }
    };
    for (int thread = 2; thread <= threads; ++thread)
        offer(takeChunks, cores);
    // The caller takes chunks too, and waits only for those under way, so a busy pool cannot hold up a nested call.
    takeChunks();
    progress->wait();
    for (const std::exception_ptr &error : std::exchange(progress->errors, {})) {
        if (error)
            std::rethrow_exception(error);
    }
}

int64_t evenChunk(int64_t count, int64_t most, int64_t multiple)
{
    if (count <= most)
        return std::max<int64_t>(count, 1);
    const int64_t chunks = 2 * divideRoundingUp(count, 2 * most);
    return divideRoundingUp(count, chunks * multiple) * multiple;
}

void forEachRun(int64_t rows, int64_t length, const std::function<void(int64_t, int64_t)> &work)
{
    const double threads = 2 * static_cast<double>(rows * length) / minElementsForThreads;
    forEachChunk(rows, std::max<int64_t>(minElementsForThreads / 8 / length, 1), threads * operationsPerThread, work);
}

} // namespace switchyard::math
