#include "ui/document.h"

#include "core/formats/feeds.h"
#include "core/workspace/problems.h"
#include "ui/base/qt_text.h"

#include <QFileSystemWatcher>
#include <QTimer>

namespace switchyard::ui {

Workspace workspaceOf(const OpenRequest &request)
{
    Workspace workspace =
        isWorkspaceFile(request.path) ? loadWorkspace(request.path) : Workspace{.model = request.path};
    workspace.options = overlaid(workspace.options, request.options);
    for (const std::string &feed : request.feeds) {
        if (!isFeedFile(feed)) {
            const size_t equals = feed.find('=');
            workspace.feed[feed.substr(0, equals)] = feed.substr(equals + 1);
        } else {
            workspace.feed.clear();
            workspace.feedFile = feed;
        }
    }
    return workspace;
}

struct Document::Result {
    Result(Workspace opened, std::shared_ptr<const Model> model, const std::stop_token &stop)
        : workspace(std::move(opened)),
          conversion(convert(model ? std::move(model) : loadModel(workspace.model, workspace.options, stop),
                             workspace.options, {.keepAllStages = true}, stop)),
          provenance(conversion), problems(conversion->warnings)
    {
        for (Problem &problem : findProblems(*conversion))
            problems.push_back(std::move(problem.diagnostic));
    }

    Workspace workspace;
    std::shared_ptr<const Conversion> conversion;
    Provenance provenance;
    Diagnostics problems;
};

Document::Document(QObject *parent) : QObject(parent), m_watcher(new QFileSystemWatcher(this))
{
    connect(&m_job, &Job::runningChanged, this, [this] {
        if (!m_job.isRunning())
            m_pendingOptions.reset();
        Q_EMIT activityChanged();
    });
    connect(&m_job, &Job::failed, this, &Document::failed);

    // A file is written in many steps, so wait for the last.
    auto *settled = new QTimer(this);
    settled->setSingleShot(true);
    settled->setInterval(400);
    connect(m_watcher, &QFileSystemWatcher::fileChanged, settled, qOverload<>(&QTimer::start));
    connect(settled, &QTimer::timeout, this, [this, settled] { m_job.isRunning() ? settled->start() : reload(); });
}

void Document::open(OpenRequest request)
{
    m_pendingOptions.reset();
    m_activity = tr("Opening %1").arg(fromPath(request.path.filename()));
    m_job.start([request](const std::stop_token &stop) { return Result(workspaceOf(request), nullptr, stop); },
                [this, path = request.path](Result result) {
                    m_path = path;
                    m_saved = m_workspace = result.workspace;
                    m_history = {m_workspace.options};
                    m_historyIndex = 0;
                    publish(std::move(result), true);
                });
    Q_EMIT activityChanged();
}

void Document::close()
{
    cancel();
    m_path.clear();
    m_saved = m_workspace = {};
    m_history.clear();
    m_historyIndex = 0;
    m_conversion.reset();
    m_provenance.reset();
    Q_EMIT converted(true);
    Q_EMIT edited();
}

void Document::cancel()
{
    m_job.cancel();
}

void Document::reload()
{
    if (!isOpen())
        return;
    // Replacing a file ends the watch on it, and this attempt may fail.
    m_watcher->addPath(fromPath(m_workspace.model));
    convertAgain(m_workspace.options, true, [] {});
}

void Document::changeOptions(const std::function<void(ModelOptions &)> &change)
{
    ModelOptions options = m_pendingOptions.value_or(m_workspace.options);
    change(options);
    convertAgain(options, options.signature != m_workspace.options.signature, [this, options] {
        m_history.resize(++m_historyIndex);
        m_history.push_back(options);
    });
}

void Document::undo()
{
    if (canUndo())
        goToHistory(m_historyIndex - 1);
}

void Document::redo()
{
    if (canRedo())
        goToHistory(m_historyIndex + 1);
}

void Document::goToHistory(size_t index)
{
    const ModelOptions &options = m_history[index];
    convertAgain(options, options.signature != m_workspace.options.signature,
                 [this, index] { m_historyIndex = index; });
}

void Document::convertAgain(const ModelOptions &options, bool readAgain, std::function<void()> onSuccess)
{
    m_activity = readAgain ? tr("Reading %1 again").arg(title()) : tr("Converting");
    m_job.start([wanted = Workspace{.model = m_workspace.model, .options = options},
                 model = readAgain ? nullptr : m_conversion->model](
                    const std::stop_token &stop) { return Result(wanted, model, stop); },
                [this, onSuccess = std::move(onSuccess)](Result result) {
                    m_workspace.options = result.workspace.options;
                    onSuccess();
                    publish(std::move(result), false);
                });
    m_pendingOptions = options;
}

void Document::publish(Result result, bool anotherModel)
{
    // The old conversion outlives the signal, since its listeners still point into it.
    const std::shared_ptr<const Conversion> old = std::exchange(m_conversion, std::move(result.conversion));
    m_provenance = std::move(result.provenance);
    m_problems = result.problems;
    if (!m_watcher->files().isEmpty())
        m_watcher->removePaths(m_watcher->files());
    if (std::error_code ignored; std::filesystem::is_regular_file(m_workspace.model, ignored))
        m_watcher->addPath(fromPath(m_workspace.model));
    Q_EMIT converted(anotherModel);
    Q_EMIT edited();
}

void Document::edit(const std::function<void(Workspace &)> &change)
{
    change(m_workspace);
    Q_EMIT edited();
}

void Document::saveAs(const std::filesystem::path &path)
{
    Q_EMIT aboutToSave();
    saveWorkspace(m_workspace, path);
    m_path = path;
    m_saved = m_workspace;
    Q_EMIT edited();
}

QString Document::title() const
{
    std::filesystem::path model = std::filesystem::absolute(m_workspace.model).lexically_normal();
    if (!model.has_filename())
        model = model.parent_path();
    const bool common = model.stem() == "model" || model.stem() == "saved_model";
    return fromPath(common ? model.parent_path().filename() / model.filename() : model.filename());
}

} // namespace switchyard::ui
