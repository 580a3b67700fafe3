#include "ui/base/job.h"

#include <QCoreApplication>
#include <QThreadPool>

namespace switchyard::ui {
namespace {

int runningJobs = 0;

/// A cancelled job may hold its thread for a while, and must not keep its successor waiting.
constexpr int leastThreads = 16;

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
        pool->setMaxThreadCount(std::max(pool->maxThreadCount(), leastThreads));
        qAddPostRoutine([] { delete std::exchange(pool, nullptr); });
    }
    return *pool;
}

void Job::launch(std::function<Continuation(const std::stop_token &)> work)
{
    m_stop.request_stop();
    m_stop = {};
    setRunning(true);

    // `this` is used only back on its own thread, and only if no stop was requested, as the destructor does.
    threads().start([this, application = qApp, work = std::move(work), stop = m_stop.get_token()] {
        Continuation publish;
        try {
            publish = work(stop);
        } catch (...) {
            publish = [this, error = describeCurrentException()] { Q_EMIT failed(error); };
        }
        QMetaObject::invokeMethod(application, [this, stop, publish = std::move(publish)] {
            if (stop.stop_requested())
                return;
            setRunning(false);
            publish();
        });
    });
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
