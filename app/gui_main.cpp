#include "app/command_line.h"
#include "app/messages.h"
#include "app/view_arguments.h"
#include "core/pipeline/input_guard.h"
#include "core/support/atomic_file.h"
#include "ui/base/theme.h"
#include "ui/canvas/stage_panes.h"
#include "ui/code/code_controls.h"
#include "ui/main_window.h"

#include <QApplication>
#include <QBuffer>
#include <QScreen>
#include <QSettings>
#include <QTimer>

namespace switchyard::app {
namespace {

bool hasDisplay()
{
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY")
           || !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

/// Qt only warns of a thread that it cannot start, such as one for painting, and then waits for that thread for ever.
void handleQtMessages(bool showsWarnings)
{
    static const bool warns = showsWarnings;
    static const QtMessageHandler usual =
        qInstallMessageHandler([](QtMsgType type, const QMessageLogContext &context, const QString &message) {
            if (message.contains("Thread creation error")) {
                printError({.cause = "There is not enough memory for another thread.", .remedy = "Free some."});
                std::_Exit(Failed);
            }
            if (type != QtWarningMsg || warns)
                usual(type, context, message);
        });
}

/// Throws the first error that the window shows.
void saveScreenshot(ui::MainWindow &window, const std::filesystem::path &path)
{
    std::optional<Diagnostic> failure;
    QTimer poll;
    QObject::connect(&window, &ui::MainWindow::failed, &poll,
                     [&failure](const Diagnostic &error) { failure = failure.value_or(error); });
    // Layouts pass a change upwards one turn of the event loop at a time.
    int quietTurns = 0;
    QObject::connect(&poll, &QTimer::timeout, &poll, [&] {
        quietTurns = window.isSettled() ? quietTurns + 1 : 0;
        if (failure || quietTurns > 5)
            QApplication::exit();
    });
    poll.start(2);
    QApplication::exec();
    if (failure)
        throw Error(*failure);

    if (const ui::Document &document = window.document(); document.isOpen()) {
        for (const Paths &read :
             {filesReadFor(*document.conversion()), sideFilesOf(document.workspace()), Paths{document.path()}})
            requireNoInputAt(path, read);
    }
    QBuffer png;
    window.grab().save(&png, "PNG");
    writeFileAtomically(path, {png.data().constData(), static_cast<size_t>(png.size())});
}

void showCodeOnceOpen(ui::MainWindow &window)
{
    auto *panes = window.findChild<ui::StagePanes *>();
    // The panes are given their width after the model has arrived.
    QObject::connect(
        &window.document(), &ui::Document::converted, panes,
        [panes] { QTimer::singleShot(0, panes, [panes] { ui::showCodeBesideGraph(*panes); }); },
        Qt::SingleShotConnection);
}

class WindowCommand : public ViewArguments {
public:
    explicit WindowCommand(char *program) : m_program(program) {}

    ExitStatus run() override
    {
        const ui::OpenRequest request{m_model, m_arguments.parsed(), m_feeds};
        if (!hasDisplay() && m_screenshot.empty())
            throw Error("There is no display to open the window on.",
                        "Use 'switchyard svg' or --screenshot for a picture, or see 'switchyard --help'.");
        // The offscreen platform warns of each thing that a real desktop would have had.
        handleQtMessages(hasDisplay());
        if (!hasDisplay())
            qputenv("QT_QPA_PLATFORM", "offscreen");

        int count = 1;
        const QApplication application(count, &m_program);
        // A screenshot neither depends on the user's settings nor changes them. No file can lie under this path.
        if (!m_screenshot.empty())
            QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, "/dev/null");
        ui::setUpApplication();
        if (!m_theme.empty())
            ui::applyTheme(m_theme == "dark" ? ui::Theme::Dark : ui::Theme::Light);

        ui::MainWindow window(request);
        if (m_showsCode)
            showCodeOnceOpen(window);
        if (m_screenshot.empty())
            window.fitInto(window.screen()->availableSize());
        window.show();
        if (m_screenshot.empty())
            QApplication::exec();
        else
            saveScreenshot(window, m_screenshot);
        // The system takes a large model back far sooner than freeing it node by node would.
        [[maybe_unused]] static const auto *const volatile kept = new auto(window.document().conversion());
        return Done;
    }

private:
    char *m_program;
};

} // namespace
} // namespace switchyard::app

int main(int argc, char **argv)
{
    using namespace switchyard::app;
    Commands commands;
    commands.push_back(std::make_unique<WindowCommand>(argv[0]));
    return runCommandLine(argc, argv, commands);
}
