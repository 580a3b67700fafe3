#include "ui/compare/model_comparer.h"

#include "core/pipeline/fitted_stage.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/compare/differences_panel.h"
#include "ui/compare/linked_panes.h"
#include "ui/debugger/debugger.h"
#include "ui/document.h"
#include "ui/panels/inspector.h"

namespace switchyard::ui {
namespace {

/// Under the open model's options, as `diff` has it, unless those name what this one lacks.
std::shared_ptr<const Conversion> openOther(const std::filesystem::path &path, const ModelOptions &options)
{
    const auto open = [](const Workspace &other) {
        return convert(inspectModel(other.model, other.options), other.options);
    };
    try {
        return open(workspaceOf({path, options}));
    } catch (const Error &) {
        return open(workspaceOf({path}));
    }
}

} // namespace

ModelComparer::ModelComparer(Debugger &debugger, const WindowParts &parts)
    : QObject(&debugger), m_debugger(debugger), m_parts(parts), m_panel(new DifferencesPanel)
{
    parts.tabs.addPage(m_panel, {}, makeTools());
    connect(m_panel, &DifferencesPanel::changeChosen, this, &ModelComparer::selectChange);
    connect(m_panel, &DifferencesPanel::findingChosen, this, [this](int row) { goTo(m_run->findings[row]); });
    connect(&parts.inspector, &Inspector::describing, this, &ModelComparer::describe);
    connect(&parts.selection, &Selection::changed, this, [this] {
        const std::optional<size_t> change = currentChange();
        m_panel->showCurrentChange(change ? static_cast<int>(*change) : -1);
    });
    connect(&m_comparing, &Job::failed, this, [this](const Diagnostic &error) {
        stop();
        Q_EMIT failed(error);
    });
    connect(&m_running, &Job::failed, this, [this](const Diagnostic &error) {
        showRun(nullptr);
        Q_EMIT failed(error);
    });
    connect(&parts.document, &Document::converted, this, [this](bool anotherModel) {
        m_other.reset();
        if (anotherModel)
            stop();
        else if (!m_path.empty())
            compare();
    });
    connect(&parts.document, &Document::edited, this, [this] {
        const Workspace &workspace = m_parts.document.workspace();
        if (workspace.feed != m_ranOn.feed || workspace.feedFile != m_ranOn.feedFile)
            showRun(nullptr);
    });
    connect(&parts.panes, &StagePanes::stagesChanged, this, [this] {
        if (m_parts.document.isOpen() && !m_path.empty() && m_stage != m_parts.panes.right().stage())
            compare();
    });
    forget();
}

ModelComparer::~ModelComparer() = default;

QWidget *ModelComparer::makeTools()
{
    const auto add = [this](QMenu *menu, const QString &text, const QString &shortText, const QKeySequence &keys,
                            auto act) {
        QAction *action = m_actions.emplace_back(menu->addAction(text, keys, this, act));
        action->setIconText(shortText);
        action->setToolTip(QString("%1 (%2)").arg(text, keys.toString(QKeySequence::NativeText)));
    };
    QMenu *go = m_parts.menus.go;
    go->addSeparator();
    add(go, tr("Previous Difference"), tr("Previous"), Qt::CTRL | Qt::SHIFT | Qt::Key_J, [this] { step(-1); });
    add(go, tr("Next Difference"), tr("Next"), Qt::CTRL | Qt::Key_J, [this] { step(1); });
    m_parts.menus.debug->addSeparator();
    add(m_parts.menus.debug, tr("Run Both to the First Difference"), tr("Run both"), Qt::SHIFT | Qt::Key_F7,
        [this] { runBoth(); });

    auto *tools = new QWidget;
    QBoxLayout *row = rowIn(tools, {}, 6);
    row->addStretch();
    for (QAction *action : m_actions)
        row->addWidget(makeButton(action, "link"));
    row->addWidget(makeButton(tr("Stop comparing"), "quiet", [this] {
        stop();
        m_parts.panes.showStage(m_parts.panes.right(), resultStage(*m_parts.document.conversion()));
    }));
    return tools;
}

void ModelComparer::compareWith(const std::filesystem::path &other)
{
    stop();
    m_parts.panes.showStage(m_parts.panes.right(), Stage::Before);
    m_path = other;
    compare();
    m_parts.tabs.bringUp(m_panel);
}

void ModelComparer::compare()
{
    forget();
    m_stage = m_parts.panes.right().stage();
    m_panel->setComparison(nullptr, tr("Comparing with %1…").arg(fromPath(m_path.filename())));
    m_comparing.start(
        [path = m_path, other = m_other, own = m_parts.document.conversion(), stage = *m_stage] {
            return compareModels(other ? *other : *openOther(path, own->options), *own, stage);
        },
        [this](std::shared_ptr<const ModelComparison> comparison) { publish(std::move(comparison)); });
}

void ModelComparer::publish(std::shared_ptr<const ModelComparison> comparison)
{
    m_comparison = std::move(comparison);
    m_other = m_comparison->first;
    StagePanes &panes = m_parts.panes;
    panes.showComparison(m_comparison);
    m_link = std::make_unique<LinkedPanes>(panes.left(), panes.right(), m_comparison);
    m_panel->setComparison(m_comparison);
    m_parts.tabs.setTitle(m_panel, tr("Differences (%1)").arg(m_comparison->diff.changes.size()));
    m_parts.inspector.refresh();
    for (QAction *action : m_actions)
        action->setEnabled(true);
}

/// Drops all that hangs on the last comparison.
void ModelComparer::forget()
{
    m_link.reset();
    showRun(nullptr);
    m_panel->setComparison(nullptr);
    m_parts.tabs.setTitle(m_panel, tr("Differences"));
    for (QAction *action : m_actions)
        action->setEnabled(false);
    if (std::exchange(m_comparison, nullptr)) {
        m_parts.selection.forgetChanges();
        m_parts.inspector.refresh();
    }
}

void ModelComparer::stop()
{
    m_comparing.cancel();
    m_path.clear();
    m_other.reset();
    forget();
    m_parts.tabs.setAvailable(m_panel, false);
    if (m_parts.panes.showsOtherModel(m_parts.panes.left()))
        m_parts.panes.showComparison(nullptr);
}

std::optional<size_t> ModelComparer::currentChange() const
{
    const Subject &subject = m_parts.selection.subject();
    if (!m_comparison || subject.change || !subject.node)
        return m_comparison ? subject.change : std::nullopt;
    return m_comparison->changeOfSecond(*subject.node);
}

void ModelComparer::selectChange(size_t index)
{
    m_parts.selection.select(
        {.node = m_comparison->diff.changes[index].inSecond, .stage = m_comparison->stage, .change = index});
}

void ModelComparer::step(int distance)
{
    const size_t count = m_comparison->diff.changes.size();
    m_parts.tabs.bringUp(m_panel);
    if (const std::optional<size_t> current = currentChange())
        selectChange((*current + count + distance) % count);
    else if (count > 0)
        selectChange(distance > 0 ? 0 : count - 1);
}

void ModelComparer::describe(Details &details) const
{
    const Subject &subject = m_parts.selection.subject();
    if (!m_comparison)
        return;
    if (const Node *node = subject.node ? m_comparison->secondGraph().find(*subject.node) : nullptr)
        addChangeSections(details, *m_comparison, *node);
    else if (subject.change)
        details = describeChange(*m_comparison, *subject.change);
}

void ModelComparer::runBoth()
{
    // A value that is still being typed is meant for this run.
    m_parts.panes.setFocus();
    showRun(nullptr);
    m_ranOn = m_parts.document.workspace();
    m_panel->setRun(nullptr, tr("Running both…"));
    m_parts.tabs.bringUp(m_panel);
    m_running.start([comparison = m_comparison, workspace = m_ranOn] { return runInStep(*comparison, workspace); },
                    [this](RunInStep run) {
                        showRun(std::make_shared<RunInStep>(std::move(run)));
                        if (m_run->first)
                            goTo(*m_run->first);
                    });
}

void ModelComparer::showRun(std::shared_ptr<const RunInStep> run)
{
    m_running.cancel();
    m_panel->setRun(run);
    if (!std::exchange(m_run, run) && !run)
        return;
    m_parts.panes.left().setHeat(run ? std::optional(heatOfErrors(run->errorsInFirst)) : std::nullopt);
    m_parts.panes.right().setHeat(run ? std::optional(heatOfErrors(run->errorsInSecond)) : std::nullopt);
}

void ModelComparer::goTo(const RunInStep::Finding &finding)
{
    m_debugger.resumeAt({m_comparison->stage, finding.place});
}

} // namespace switchyard::ui
