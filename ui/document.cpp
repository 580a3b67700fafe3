#include "ui/document.h"

#include "core/pipeline/conversion.h"
#include "core/pipeline/feed_files.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/full_names.h"
#include "core/support/context.h"
#include "core/views/debug_settings.h"
#include "core/views/open_problems.h"
#include "ui/base/qt_text.h"

namespace switchyard::ui {
namespace {

/// A larger model gets the stages between `before` and `after` only when one is chosen.
constexpr size_t maxNodesInAllStages = 5000;

/// The stage of the debugger's saved position, if there is one.
std::vector<Stage> stagesNamedBy(const Workspace &workspace)
{
    try {
        const std::optional<RunPosition> position = debugSettingsOf(workspace).position;
        return position ? std::vector{position->stage} : std::vector<Stage>();
    } catch (const Error &) {
        return {}; // The debugger says what is wrong.
    }
}

struct OptionsChange : QUndoCommand {
    OptionsChange(ModelOptions &options, ModelOptions changed)
        : current(options), before(options), after(std::move(changed))
    {
    }
    void undo() override { current = before; }
    void redo() override { current = after; }

    ModelOptions &current;
    ModelOptions before;
    ModelOptions after;
};

const OptionsChange &changeAt(const QUndoStack &history, int index)
{
    return dynamic_cast<const OptionsChange &>(*history.command(index));
}

} // namespace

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
    /// With no model, it reads the workspace's.
    Result(Workspace opened, std::shared_ptr<const Model> model, const std::vector<Stage> &stages)
        : workspace(std::move(opened))
    {
        if (!model) {
            stamp = stampOf(workspace.model);
            model = inspectModel(workspace.model, workspace.options);
        }
        const bool keepsAll =
            model->file.graph.idLimit() <= maxNodesInAllStages
            || std::ranges::any_of(stages, [](Stage stage) { return stage > Stage::Before && stage < Stage::After; });
        const ConvertSettings settings = {keepsAll ? std::vector{Stage::Loops, Stage::Conds} : std::vector<Stage>()};
        conversion = withFitting(convert(std::move(model), workspace.options, settings));
        // The panels find an input's values under its whole name.
        workspace.options = withFullInputNames(workspace.options, conversion->before());
        workspace.feed = withFullInputNames(workspace.feed, conversion->before());
        for (Problem &problem : findOpenProblems(*conversion))
            problems.push_back(std::move(problem.diagnostic));
        // Faults come before the warnings, and other problems after them.
        problems.insert(conversion->faults().empty() ? problems.begin() : problems.end(), conversion->warnings.begin(),
                        conversion->warnings.end());
        try {
            for (const Stage stage : stages)
                conversion = withStage(*conversion, stage);
        } catch (const Error &error) {
            if (std::ranges::count(problems, error.diagnostic()) == 0)
                problems.push_back(error.diagnostic());
        }
    }

    Workspace workspace;
    /// Set if the model was read.
    std::optional<ModelStamp> stamp;
    std::shared_ptr<const Conversion> conversion;
    Diagnostics problems;
};

Document::Document(QObject *parent) : QObject(parent)
{
    connect(&m_job, &Job::runningChanged, this, [this] {
        if (!m_job.isRunning())
            m_pendingOptions.reset();
        m_watch.setHeld(m_job.isRunning());
        Q_EMIT activityChanged();
    });
    connect(&m_staging, &Job::runningChanged, this, &Document::activityChanged);
    for (const Job *job : {&m_job, &m_staging})
        connect(job, &Job::failed, this, &Document::failed);
    connect(&m_watch, &ModelWatch::changed, this, &Document::reload);
}

std::function<void(Phase)> Document::beginActivity(const QString &text)
{
    m_activity = text;
    m_phase = std::make_shared<std::atomic<Phase>>(Phase::Reading);
    return [now = m_phase](Phase phase) { *now = phase; };
}

void Document::open(OpenRequest request)
{
    m_pendingOptions.reset();
    const auto hear = beginActivity(tr("Opening %1").arg(fromPath(request.path.filename())));
    m_job.start(
        [request, hear] {
            ScopedContext context;
            context.onPhase = hear;
            const Workspace workspace = workspaceOf(request);
            return Result(workspace, nullptr, stagesNamedBy(workspace));
        },
        [this, path = request.path](Result result) {
            m_path = path;
            m_saved = m_workspace = result.workspace;
            m_history.clear();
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
    m_conversion.reset();
    m_provenance.reset();
    m_watch.watch({}, {});
    Q_EMIT converted(true);
    Q_EMIT edited();
}

void Document::cancel()
{
    m_job.cancel();
    m_staging.cancel();
}

void Document::reload()
{
    if (isOpen())
        convertAgain(m_workspace.options, [] {}, true);
}

std::vector<Stage> Document::offeredStages() const
{
    if (isOpen() && !m_conversion->faults().empty())
        return {Stage::After};
    std::vector<Stage> stages = isOpen() ? stagesFor(*m_conversion->before().dialect) : std::vector<Stage>();
    std::erase_if(stages,
                  [this](Stage stage) { return stage == Stage::Fitted && stage != resultStage(*m_conversion); });
    return stages;
}

void Document::addStage(Stage stage)
{
    const auto hear = beginActivity(tr("Making the stage “%1”").arg(toQt(stageName(stage))));
    m_staging.start(
        [conversion = m_conversion, stage, hear] {
            ScopedContext context;
            context.onPhase = hear;
            return withStage(*conversion, stage);
        },
        [this](std::shared_ptr<const Conversion> wider) {
            m_conversion = std::move(wider);
            m_provenance.emplace(m_conversion);
            Q_EMIT stageAdded();
        });
}

void Document::changeOptions(const std::function<void(ModelOptions &)> &change)
{
    ModelOptions options = m_pendingOptions.value_or(m_workspace.options);
    change(options);
    convertAgain(options, [this, options] { m_history.push(new OptionsChange(m_workspace.options, options)); });
}

void Document::undo()
{
    if (canUndo())
        convertAgain(changeAt(m_history, m_history.index() - 1).before, [this] { m_history.undo(); });
}

void Document::redo()
{
    if (canRedo())
        convertAgain(changeAt(m_history, m_history.index()).after, [this] { m_history.redo(); });
}

void Document::convertAgain(const ModelOptions &options, std::function<void()> onSuccess, bool fileChanged)
{
    const bool readAgain = fileChanged || options.signature != m_workspace.options.signature
                           || options.opDefinitions != m_workspace.options.opDefinitions;
    const auto hear = beginActivity(readAgain ? tr("Reloading %1").arg(title()) : tr("Converting"));
    std::vector<Stage> stages;
    for (const auto &[stage, graph] : m_conversion->stages)
        stages.push_back(stage);
    m_job.start(
        [wanted = Workspace{.model = m_workspace.model, .options = options}, stages, hear,
         model = readAgain ? nullptr : m_conversion->model] {
            ScopedContext context;
            context.onPhase = hear;
            return Result(wanted, model, stages);
        },
        [this, onSuccess = std::move(onSuccess)](Result result) {
            onSuccess();
            publish(std::move(result), false);
        });
    m_pendingOptions = options;
}

void Document::publish(Result result, bool anotherModel)
{
    // The old conversion outlives the signal, since its listeners still point into it.
    const std::shared_ptr<const Conversion> old = std::exchange(m_conversion, std::move(result.conversion));
    m_staging.cancel();
    m_provenance.emplace(m_conversion);
    m_problems = findMisspeltKeys(m_workspace);
    std::ranges::move(result.problems, std::back_inserter(m_problems));
    if (result.stamp)
        m_watch.watch(m_workspace.model, *result.stamp);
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
