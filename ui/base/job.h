#pragma once

#include "core/support/context.h"
#include "core/support/failure.h"

#include <QObject>

#include <functional>
#include <memory>
#include <stop_token>

class QThreadPool;

namespace switchyard::ui {

/// Runs slow work off the window's thread. The newest request wins, and a cancelled one is never heard of again.
class Job : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;
    ~Job() override;

    /// Calls `work()` on another thread, under this one's context, so it must capture values and never `this`.
    /// Then calls `publish(result)` on this one, or emits failed() with what `work` threw.
    template <class Work, class Publish>
    void start(Work work, Publish publish)
    {
        launch([work = std::move(work), publish = std::move(publish),
                inherited = currentContext()](const std::stop_token &stop) -> Continuation {
            ScopedContext context(inherited);
            context.stop = stop;
            auto result = std::make_shared<decltype(work())>(work());
            return [publish, result] { publish(std::move(*result)); };
        });
    }

    void cancel();
    bool isRunning() const { return m_running; }
    /// Whether any job in the application is still to publish.
    static bool anyRunning();
    static QThreadPool &threads();

signals:
    void runningChanged();
    void failed(const switchyard::Diagnostic &error);

private:
    using Continuation = std::function<void()>;

    void launch(std::function<Continuation(const std::stop_token &)> work);
    void setRunning(bool running);

    std::stop_source m_stop;
    bool m_running = false;
};

} // namespace switchyard::ui
