#include "ui/base/job.h"

#include <QCoreApplication>
#include <QFutureWatcher>
#include <QPromise>
#include <QThreadPool>

#include <atomic>
#include <thread>

namespace switchyard::ui {
namespace {

int runningJobs = 0;

/// A cancelled job may hold its thread for a while, and must not keep its successor waiting.
constexpr int minThreads = 16;

/// Qt's queues order the two threads already. This says so again where TSan can see it, as it cannot inside Qt.
class HandOver {
public:
    void send() { m_count.fetch_add(1, std::memory_order_release); }
    void receive() const { std::ignore = m_count.load(std::memory_order_acquire); }

private:
    std::atomic<unsigned> m_count = 0;
};

HandOver toWorker;
HandOver toWindow;

/// A pool that cannot start a thread only warns, and its task then waits for ever.
bool canStartThread()
{
    try {
        std::thread([] {}).join();
    } catch (const std::system_error &) {
        return false;
    }
    return true;
}

} // namespace

Job::~Job()
{
    blockSignals(true);
    cancel();
}

void Job::cancel()
{
    m_stop.request_stop();
    setRunning(false);
}

bool Job::anyRunning()
{
    return runningJobs > 0;
}

QThreadPool &Job::threads()
{
    // Not the global pool: Qt paints with that one, and would wait while jobs held its threads.
    static QThreadPool *pool = nullptr;
    if (!pool) {
        pool = new QThreadPool;
        pool->setMaxThreadCount(std::max(pool->maxThreadCount(), minThreads));
        qAddPostRoutine([] {
            delete std::exchange(pool, nullptr);
            toWindow.receive(); // Results that are still on their way are destroyed unread.
        });
    }
    return *pool;
}

void Job::launch(std::function<Continuation(const std::stop_token &)> work)
{
    m_stop.request_stop();
    m_stop = {};
    setRunning(true);

    // The watcher may outlive this job. It uses `this` only if no stop was requested, and the destructor requests one.
    auto *watcher = new QFutureWatcher<Continuation>(QCoreApplication::instance());
    connect(watcher, &QFutureWatcherBase::finished, watcher, [this, watcher, stop = m_stop.get_token()] {
        toWindow.receive();
        watcher->deleteLater();
        const Continuation publish = watcher->future().takeResult();
        if (stop.stop_requested())
            return;
        setRunning(false);
        publish();
    });
    const auto promise = std::make_shared<QPromise<Continuation>>();
    promise->start();
    watcher->setFuture(promise->future());

    const bool hasThread = canStartThread();
    // A captured `this` would be read before the hand-over.
    std::function<void()> task = [job = this, promise, hasThread, work = std::move(work), stop = m_stop.get_token()] {
        toWorker.receive();
        try {
            if (!hasThread)
                throw Error("There is not enough memory for another thread.", "Free some.");
            promise->addResult(work(stop));
        } catch (...) {
            promise->addResult(Continuation([job, error = describeCurrentException()] { Q_EMIT job->failed(error); }));
        }
        toWindow.send();
        promise->finish();
    };
    toWorker.send();
    if (hasThread)
        threads().start(std::move(task));
    else
        task();
}

void Job::setRunning(bool running)
{
    if (running == m_running)
        return;
    m_running = running;
    runningJobs += running ? 1 : -1;
    Q_EMIT runningChanged();
}

} // namespace switchyard::ui
