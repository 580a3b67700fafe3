#include "ui/base/job.h"

#include <QCoreApplication>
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

/// Runs what workers post to it on the thread that made it.
class Mailbox : public QObject {
public:
    void post(std::function<void()> action)
    {
        auto *letter = new Letter(std::move(action));
        toWindow.send();
        QCoreApplication::postEvent(this, letter);
    }

private:
    struct Letter : QEvent {
        explicit Letter(std::function<void()> given) : QEvent(User), action(std::move(given)) {}
        /// One that is still on its way when the program ends is destroyed unread.
        ~Letter() override { toWindow.receive(); }
        std::function<void()> action;
    };

    void customEvent(QEvent *event) override
    {
        toWindow.receive();
        static_cast<Letter *>(event)->action();
    }
};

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
        qAddPostRoutine([] { delete std::exchange(pool, nullptr); });
    }
    return *pool;
}

void Job::launch(std::function<Continuation(const std::stop_token &)> work)
{
    m_stop.request_stop();
    m_stop = {};
    setRunning(true);

    static auto *const mailbox = new Mailbox;
    // `this` is used only back on its own thread, and only if no stop was requested, as the destructor does.
    auto task = [this, work = std::move(work), stop = m_stop.get_token()] {
        Continuation publish;
        try {
            publish = work(stop);
        } catch (...) {
            publish = [this, error = describeCurrentException()] { Q_EMIT failed(error); };
        }
        mailbox->post([this, stop, publish = std::move(publish)] {
            if (stop.stop_requested())
                return;
            setRunning(false);
            publish();
        });
    };
    if (!canStartThread()) {
        return mailbox->post([this, stop = m_stop.get_token()] {
            if (stop.stop_requested())
                return;
            setRunning(false);
            Q_EMIT failed({.cause = "There is not enough memory for another thread.", .remedy = "Free some."});
        });
    }
    std::function<void()> received = [task = std::move(task)] {
        toWorker.receive();
        task();
    };
    toWorker.send();
    threads().start(std::move(received));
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
