#include "ui/debugger/run_controls.h"

#include "core/io/text_file.h"
#include "core/ops/signatures.h"
#include "core/tensor/tensor_text.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/form_dialog.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"
#include "ui/panels/inputs_panel.h"

#include <QPainter>

namespace switchyard::ui {
namespace {

using Kind = Breakpoint::Kind;

/// Paints its own sign, so that it follows the theme and the action's state.
class RunButton : public QToolButton {
public:
    RunButton(QAction *action, const Debugger &debugger) : m_debugger(debugger)
    {
        setKind(this, "primary");
        setObjectName("run");
        setDefaultAction(action);
        setToolButtonStyle(Qt::ToolButtonTextOnly);
        setStyleSheet("padding-left: 22px");
        setFixedSize(98, 28);
    }

protected:
    void paintEvent(QPaintEvent *event) override
    {
        QToolButton::paintEvent(event);
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colorOf(Color::Canvas));
        painter.translate(12, height() / 2.0);
        if (m_debugger.isRunning())
            painter.drawRects({QRectF(0, -5, 3, 10), QRectF(6, -5, 3, 10)});
        else
            painter.drawPolygon(QPolygonF({{0, -5.5}, {9.5, 0}, {0, 5.5}}));
    }

private:
    const Debugger &m_debugger;
};

void explainKeys(QAction *action)
{
    action->setToolTip(QString("%1 (%2)").arg(action->text(), action->shortcut().toString(QKeySequence::NativeText)));
}

auto isSameAs(const Breakpoint &wanted)
{
    return [&wanted](const Breakpoint &other) { return other.kind == wanted.kind && other.node == wanted.node; };
}

} // namespace

RunControls::RunControls(Debugger &debugger, const WindowParts &parts)
    : QObject(&debugger), m_debugger(debugger), m_parts(parts), m_banner(new Banner)
{
    m_banner->setObjectName("stopBanner");
    parts.underPanes.addWidget(m_banner);
    addMoves();
    addChangeActions();
    addBreakpointActions();
    for (QAction *action : m_needRun)
        action->setStatusTip(tr("“%1” needs a run, and there is none. F5 or F11 starts one.").arg(action->text()));
    updateActions();

    connect(&debugger, &Debugger::moved, this, [this](bool isNewStop) {
        updateActions();
        if (isNewStop || !m_debugger.moment())
            explainStop();
    });
    connect(&debugger, &Debugger::noted, this, [this](const QString &text) {
        if (m_banner->isHidden())
            m_banner->say("notice", text);
        else
            m_banner->append(text);
    });
    connect(&debugger, &Debugger::runningChanged, this, &RunControls::updateActions);
    connect(&debugger, &Debugger::settingsChanged, this, &RunControls::updateActions);
    connect(&parts.panes, &StagePanes::nodeMenuOpening, this,
            [this](QMenu *menu, Stage, const Node &node, int output) { addNodeActions(*menu, node, output); });
    connect(&parts.inputs, &InputsPanel::inputMenuOpening, this,
            [this](QMenu *menu, const GraphInput &input) { addInputActions(*menu, input); });
}

QAction *RunControls::addMove(const QString &text, const QString &shortText, const QKeySequence &keys, Move move,
                              Direction direction)
{
    QAction *action = m_parts.menus.debug->addAction(text, keys, this, [=, this] {
        if (move == Move::Iteration)
            Q_EMIT iterationRequested(direction);
        else
            m_debugger.move(move, direction);
    });
    action->setIconText(shortText);
    explainKeys(action);
    (direction == Direction::Forward ? m_needModel : m_needRun) << action;
    return action;
}

void RunControls::addMoves()
{
    using enum Direction;
    QMenu *menu = m_parts.menus.debug;
    m_run = menu->addAction({}, Qt::Key_F5, this, &RunControls::runOrPause);
    m_needModel << m_run << menu->addAction(tr("Run to Selected Node"), Qt::Key_F4, this, [this] {
        if (const Node *node = selectedStep())
            m_debugger.runTo(node->id);
    });
    m_needRun << menu->addAction(tr("Restart"), Qt::CTRL | Qt::SHIFT | Qt::Key_F5, &m_debugger, &Debugger::restart);
    QAction *stop = menu->addAction(tr("Stop"), Qt::SHIFT | Qt::Key_F5, &m_debugger, &Debugger::end);
    explainKeys(stop);
    m_needRun << stop;

    menu->addSeparator();
    QAction *into = addMove(tr("Step Into"), tr("Into"), Qt::Key_F11, Move::Into, Forward);
    QAction *over = addMove(tr("Step Over"), tr("Over"), Qt::Key_F10, Move::Over, Forward);
    QAction *out = addMove(tr("Step Out"), tr("Out"), Qt::SHIFT | Qt::Key_F11, Move::Out, Forward);
    QAction *next = addMove(tr("Next Iteration"), tr("Next iteration"), Qt::Key_F8, Move::Iteration, Forward);
    menu->addSeparator();
    QAction *back = addMove(tr("Step Back"), tr("Back"), Qt::CTRL | Qt::Key_F11, Move::Into, Backward);
    addMove(tr("Step Back Over"), {}, Qt::CTRL | Qt::Key_F10, Move::Over, Backward);
    addMove(tr("Step Back Out"), {}, Qt::CTRL | Qt::SHIFT | Qt::Key_F11, Move::Out, Backward);
    addMove(tr("Previous Iteration"), {}, Qt::CTRL | Qt::Key_F8, Move::Iteration, Backward);
    addMove(tr("Continue Backwards"), {}, Qt::CTRL | Qt::Key_F5, Move::Continue, Backward);

    m_parts.toolBar.addWidget(new RunButton(m_run, m_debugger));
    m_parts.toolBar.addSpacing(6);
    for (QAction *action : {back, into, over, out, next, stop})
        m_parts.toolBar.addWidget(makeButton(action));
}

void RunControls::addChangeActions()
{
    QMenu *menu = m_parts.menus.debug;
    menu->addSeparator();
    m_needRun << menu->addAction(tr("Change Value…"), this, &RunControls::changeRequested);
    m_undoChanges = menu->addAction(tr("Undo Changed Values"), &m_debugger, &Debugger::undoChanges);
}

void RunControls::addBreakpointActions()
{
    QMenu *menu = m_parts.menus.debug;
    menu->addSeparator();
    m_needModel << menu->addAction(tr("Toggle Breakpoint"), Qt::Key_F9, this, [this] {
        if (const Node *node = selectedStep())
            toggleBreakpoint({.node = node->name});
    });
    for (const auto &[text, kind] :
         {std::pair(tr("Break on NaN"), Kind::NaN), std::pair(tr("Break on Infinity"), Kind::Infinity)}) {
        QAction *action = menu->addAction(text, this, [this, kind = kind] { toggleBreakpoint({.kind = kind}); });
        action->setCheckable(true);
        m_specials.emplace_back(action, kind);
        m_needModel << action;
    }
    m_needRun << menu->addAction(tr("Find Where NaN Came From"), Qt::Key_F7, this, &RunControls::findNaN);
    QAction *forget = menu->addAction(tr("Forget Given Outputs"), &m_debugger, &Debugger::forgetGivenOutputs);
    forget->setVisible(false);
    connect(&m_debugger, &Debugger::settingsChanged, forget,
            [this, forget] { forget->setVisible(!m_debugger.settings().givenOutputs.empty()); });
}

void RunControls::updateActions()
{
    const RunMoment *moment = m_debugger.moment();
    const bool isMidway = moment && moment->node && !moment->hasFailed();
    m_run->setText(m_debugger.isRunning() ? tr("Pause") : isMidway ? tr("Continue") : tr("Run"));
    explainKeys(m_run);
    for (QAction *action : m_needModel)
        action->setEnabled(m_parts.document.isOpen());
    for (QAction *action : m_needRun)
        action->setEnabled(m_debugger.isActive());
    m_undoChanges->setEnabled(moment && !moment->changes.empty());
    for (const auto &[action, kind] : m_specials)
        action->setChecked(std::ranges::count(m_debugger.settings().breakpoints, kind, &Breakpoint::kind) > 0);
}

void RunControls::runOrPause()
{
    if (m_debugger.isRunning())
        return m_debugger.pause();
    // A value that is still being typed is meant for this run.
    m_parts.panes.setFocus();
    const RunMoment *moment = m_debugger.moment();
    if (moment && (moment->stop.reason == Stop::Reason::Finished || moment->hasFailed()))
        m_debugger.restart();
    m_banner->hide();
    m_debugger.move(Move::Continue, Direction::Forward);
}

const Node *RunControls::selectedInRun() const
{
    const std::optional<NodeId> selected = m_parts.selection.subject().node;
    const std::vector<NodeId> nodes =
        selected ? m_parts.document.provenance().counterparts(*selected, m_debugger.stage()) : std::vector<NodeId>();
    if (nodes.empty())
        m_banner->say("notice",
                      selected ? tr("That node is not part of the stage that runs.") : tr("Select a node first."));
    return nodes.empty() ? nullptr : m_parts.document.conversion()->graph(m_debugger.stage()).find(nodes.front());
}

const Node *RunControls::selectedStep() const
{
    const Node *node = selectedInRun();
    if (!node || (!constantOf(*node) && !node->isParameter()))
        return node;
    m_banner->say("notice", tr("'%1' is given, not computed, so a run never stops at it. Select a node that reads it.")
                                .arg(toQt(node->name)));
    return nullptr;
}

void RunControls::toggleBreakpoint(const Breakpoint &breakpoint)
{
    m_debugger.changeSettings([&](DebugSettings &settings) {
        if (std::erase_if(settings.breakpoints, isSameAs(breakpoint)) == 0)
            settings.breakpoints.push_back(breakpoint);
    });
}

void RunControls::addNodeActions(QMenu &menu, const Node &node, int output)
{
    if (!constantOf(node) && !node.isParameter()) {
        menu.addAction(tr("Run to Here\tF4"), this, [this] {
            if (const Node *inRun = selectedInRun())
                m_debugger.runTo(inRun->id);
        });
        menu.addAction(tr("Toggle Breakpoint\tF9"), this, [this] {
            if (const Node *inRun = selectedInRun())
                toggleBreakpoint({.node = inRun->name});
        });
    }
    if (node.outputCount() > 0) {
        menu.addAction(tr("Watch"), this, [this, name = node.output(std::max(output, 0)).name()] {
            m_debugger.changeSettings([&](DebugSettings &settings) { settings.watches.push_back(watchOf(name)); });
        });
    }
    const RunMoment *moment = m_debugger.moment();
    if (moment && !constantOf(node) && node.outputCount() > 0)
        menu.addAction(tr("Change Value…"), this, &RunControls::changeRequested);
    if (const Node *own = moment ? moment->graph().find(node.id) : nullptr;
        own && moment->findSpecial(own, Special::NaN))
        menu.addAction(tr("Find Where NaN Came From\tF7"), this, &RunControls::findNaN);
}

void RunControls::addInputActions(QMenu &menu, const GraphInput &input)
{
    const auto feed = [this, name = input.name](const std::string &text) {
        m_parts.document.edit([&](Workspace &workspace) {
            workspace.feed.erase(name + ":0");
            workspace.feed[name] = text;
        });
    };
    menu.addAction(tr("Load…"), this, [this, feed] {
        const std::filesystem::path path = askFileToOpen(
            &m_parts.window, tr("Load Inputs"), {tr("An array, or a feed for all inputs (*.npy *.npz *.json *.pb)")});
        if (hasEnding(path.native(), ".npy") || hasEnding(path.native(), ".pb")) {
            feed(path);
        } else if (!path.empty()) {
            m_parts.document.edit([&](Workspace &workspace) {
                workspace.feed.clear();
                workspace.feedFile = path;
            });
        }
    });
    if (input.node->outputs[0].dtype == DType::String)
        return;
    menu.addAction(tr("Fill with Zeros"), this, [feed] { feed("zeros"); });
    menu.addAction(tr("Fill with a Range"), this, [feed] { feed("range"); });
    menu.addAction(tr("Fill with Random Numbers"), this,
                   [this, feed] { feed("random " + std::to_string(++m_lastSeed)); });
}

void RunControls::findNaN()
{
    if (m_debugger.moment())
        m_debugger.goToOrigin(m_parts.selection.subject().node ? selectedInRun() : nullptr);
}

void RunControls::explainStop()
{
    m_banner->hide();
    const RunMoment *moment = m_debugger.moment();
    if (!moment)
        return;
    const Stop &stop = moment->stop;
    const std::vector<Breakpoint> &breakpoints = m_debugger.settings().breakpoints;
    if (stop.problem) {
        std::vector<Banner::Choice> choices;
        if (moment->hasFailed() && moment->machine.canSupplyOutputs())
            choices.push_back({tr("Give its outputs…"), [this] { askForOutputs(); }});
        m_banner->say(
            "error",
            toQt(stop.problem->node.empty() ? stop.problem->cause : stop.problem->node + ": " + stop.problem->cause),
            choices);
    } else if (stop.breakpoint && *stop.breakpoint < breakpoints.size()) {
        const Breakpoint &hit = breakpoints[*stop.breakpoint];
        const QString place = moment->stack.empty() ? QString() : tr(", in %1").arg(toQt(stackText(moment->stack)));
        const std::optional<Special> special = hit.special();
        const auto arrival = special ? findArrival(moment->machine, *special) : std::nullopt;
        if (!arrival)
            return m_banner->say("stop", tr("Stopped at the breakpoint “%1”%2.").arg(toQt(hit.text()), place));
        const auto ignore = [this, hit, name = arrival->node->name] {
            m_debugger.changeSettings([&](DebugSettings &settings) {
                const auto found = std::ranges::find_if(settings.breakpoints, isSameAs(hit));
                if (found != settings.breakpoints.end())
                    found->ignored.push_back(name);
            });
            runOrPause();
        };
        const QString reader =
            arrival->node == moment->node ? QString() : tr(", which '%1' has read").arg(toQt(moment->node->name));
        m_banner->say("stop", toQt(arrival->text(*special)) + reader + place + '.',
                      {{tr("Ignore this node and continue"), ignore}});
    } else if (const Value value =
                   stop.reason == Stop::Reason::Finished ? moment->findSpecial(nullptr, Special::NaN) : Value()) {
        m_banner->say("stop", tr("The result '%1' holds a NaN.").arg(toQt(value.name())),
                      {{tr("Find where it came from"), [this] { findNaN(); }}});
    } else if (stop.reason == Stop::Reason::Finished && !moment->changes.empty()) {
        m_banner->say(
            "notice",
            tr("These results come of %1 changed by hand.").arg(toQt(counted(std::ssize(moment->changes), "value"))),
            {{tr("Undo"), [this] { m_debugger.undoChanges(); }}});
    }
}

void RunControls::askForOutputs()
{
    const Node &node = *m_debugger.moment()->node;
    std::vector<FormField> fields;
    for (int index = 0; index < node.outputCount(); ++index)
        fields.push_back(
            {toQt(outputLabel(node, index)), {}, toQt(typeText(node.outputs[index].dtype, node.outputs[index].shape))});
    askForm(
        &m_parts.window, tr("Give Outputs"),
        tr("The run goes on as if '%1' gave these each time that it fails. Type a value, or the path of an .npy file.")
            .arg(toQt(node.name)),
        fields, [this](const std::vector<std::string> &texts) { m_debugger.supplyOutputs(texts); });
}

} // namespace switchyard::ui
