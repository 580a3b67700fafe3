#include "ui/code/code_controls.h"

#include "core/views/code_breakpoints.h"
#include "core/views/expansion_code.h"
#include "ui/base/qt_text.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/code/expansion_window.h"
#include "ui/code/stage_code_view.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/form_dialog.h"
#include "ui/document.h"

#include <QApplication>
#include <QClipboard>
#include <QToolTip>

namespace switchyard::ui {
namespace {

/// Looks after the code of one pane.
class CodeControls : public QObject {
public:
    CodeControls(GraphPane &pane, StagePanes &panes, Debugger &debugger, const Document &document, Selection &selection)
        : QObject(&debugger), m_pane(pane), m_view(pane.codeView()), m_panes(panes), m_debugger(debugger),
          m_document(document), m_selection(selection)
    {
        connect(&m_view, &CodeView::codeChanged, this, &CodeControls::showBreakpoints);
        connect(&m_view, &CodeView::codeChanged, this, [this] { showRun(true); });
        connect(&debugger, &Debugger::settingsChanged, this, &CodeControls::showBreakpoints);
        connect(&debugger, &Debugger::moved, this, &CodeControls::showRun);
        connect(&m_view, &CodeView::picked, this, &CodeControls::pick);
        connect(&m_view, &CodeView::breakpointToggled, this, &CodeControls::toggleBreakpoint);
        connect(&m_view, &CodeView::conditionRequested, this, &CodeControls::editCondition);
        connect(&m_view, &CodeView::menuRequested, this, &CodeControls::showMenu);
        connect(&m_view, &CodeView::explaining, this, [this](const Node &node, QStringList &lines) {
            if (const std::string source = sourceLineOf(*m_pane.conversion(), node); !source.empty())
                lines << toQt(source);
        });
    }

private:
    const Code &code() const { return *m_view.code(); }
    /// Whether the pane has code, and that is of the model that runs.
    bool isDebuggable() const { return m_view.code() && !m_panes.showsOtherModel(m_pane); }

    void pick(NodeId node, int regionIndex, bool isPassing)
    {
        const Subject subject = m_panes.subjectOf(m_pane, node, regionIndex);
        m_panes.activate(m_pane);
        if (isPassing)
            m_selection.follow(subject, &m_pane);
        else
            m_selection.select(subject, &m_pane);
    }

    void showRun(bool isNewStop)
    {
        const RunMoment *moment = m_debugger.moment();
        if (!moment || !isDebuggable() || &moment->conversion->after() != &m_pane.conversion()->after())
            return m_view.setRunMarks({});
        // The moment lasts until the debugger's next move, which brings new marks.
        const CodeRun run(code(), m_pane.stage(), *moment, m_document.provenance());
        m_view.setRunMarks({.currentLine = run.currentLine(),
                            .currentNode = run.currentNode(),
                            .hasFailed = run.hasFailed(),
                            .noteOn = std::bind_front(&CodeRun::noteOn, run),
                            .isSkipped = std::bind_front(&CodeRun::isSkipped, run),
                            .describe = std::bind_front(&CodeRun::describe, run)});
        if (isNewStop && run.currentLine()) {
            // A step over a folded block ends at its last node, and must not unfold it.
            const int shown = m_view.shownFor(*run.currentLine());
            const bool staysFolded =
                moment->stop.reason == Stop::Reason::Step && code().nodeOf(shown) == run.currentNode();
            m_view.goToLine(staysFolded ? shown : *run.currentLine());
        }
    }

    std::vector<size_t> breakpointsAt(int line) const
    {
        return breakpointsByLine(code(), m_debugger.settings().breakpoints)[line];
    }

    void showBreakpoints()
    {
        if (!isDebuggable())
            return;
        const std::vector<Breakpoint> &breakpoints = m_debugger.settings().breakpoints;
        std::map<int, BreakpointMark> marks;
        for (const auto &[line, indices] : breakpointsByLine(code(), breakpoints)) {
            const Breakpoint &first = breakpoints[indices.front()];
            QStringList clauses;
            if (first.iteration)
                clauses << CodeView::tr("in iteration %1").arg(*first.iteration);
            if (!first.condition.empty())
                clauses << CodeView::tr("if %1").arg(
                    toQt(shortened(conditionForLine(code(), line, first.condition), 40)));
            marks[line] = {first.isEnabled, clauses.join(' ')};
        }
        m_view.setBreakpointMarks(std::move(marks));
    }

    /// Says why, if a breakpoint has no place there.
    std::optional<int> lineToBreakAt(int line) const
    {
        const std::optional<int> found = !isDebuggable()                ? std::nullopt
                                         : !breakpointsAt(line).empty() ? line
                                                                        : breakableLine(code(), line);
        if (!found)
            QToolTip::showText(QCursor::pos(),
                               isDebuggable() ? CodeView::tr("This line computes nothing, so a run cannot stop at it.")
                                              : CodeView::tr("The debugger runs the model in the other pane."),
                               &m_view);
        return found;
    }

    void toggleBreakpoint(int clicked)
    {
        const std::optional<int> line = lineToBreakAt(clicked);
        if (!line)
            return;
        const std::vector<size_t> present = breakpointsAt(*line);
        m_debugger.changeSettings([&](DebugSettings &settings) {
            if (present.empty())
                settings.breakpoints.push_back({.node = code().lines[*line].step->name});
            for (auto index = present.rbegin(); index != present.rend(); ++index)
                settings.breakpoints.erase(settings.breakpoints.begin() + static_cast<ptrdiff_t>(*index));
        });
    }

    void editCondition(int clicked)
    {
        const std::optional<int> line = lineToBreakAt(clicked);
        if (!line)
            return;
        const std::vector<size_t> present = breakpointsAt(*line);
        askForCondition(
            *line,
            present.empty()
                ? ""
                : conditionForLine(code(), *line, m_debugger.settings().breakpoints[present.front()].condition),
            CodeView::tr("The run stops after line %1 only if this holds. Use the variables that the code has there.")
                .arg(*line + 1));
    }

    void askForCondition(int line, const std::string &condition, const QString &introduction)
    {
        const auto accept = [this, line, asked = m_view.code()](const std::vector<std::string> &texts) {
            try {
                // The model's file may have changed meanwhile.
                if (asked == m_view.code())
                    setCondition(line, conditionForRun(code(), line, texts[0]));
            } catch (const Error &error) {
                askForCondition(line, texts[0], toQt(error.diagnostic().text()));
            }
        };
        askForm(m_view.window(), CodeView::tr("Breakpoint"), introduction,
                {{CodeView::tr("Condition"), toQt(condition), "i == 3 and max(abs(x)) > 100"}}, accept);
    }

    void setCondition(int line, const std::string &condition)
    {
        const std::vector<size_t> present = breakpointsAt(line);
        m_debugger.changeSettings([&](DebugSettings &settings) {
            if (present.empty())
                settings.breakpoints.push_back({.node = code().lines[line].step->name, .condition = condition});
            else
                settings.breakpoints[present.front()].condition = condition;
        });
    }

    void showMenu(int line, Value value, QPoint position)
    {
        auto *menu = new QMenu(&m_view);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        connect(&m_view, &CodeView::codeChanged, menu, &QMenu::close);
        if (m_view.textCursor().hasSelection())
            menu->addAction(CodeView::tr("Copy\tCtrl+C"), &m_view, &CodeView::copy);
        menu->addAction(CodeView::tr("Copy All Code"), this,
                        [this] { QApplication::clipboard()->setText(QString::fromStdString(code().text())); });
        menu->addAction(CodeView::tr("Find in Code\tCtrl+Shift+F"), &m_view, &CodeView::beginFinding);
        if (code().index.canFold(line))
            menu->addAction(m_view.folds()[line] ? CodeView::tr("Unfold\tSpace") : CodeView::tr("Fold\tSpace"), this,
                            [this, line] { m_view.toggleFold(line); });
        if (const std::optional<int> own = value ? code().index.lineOf(value.node->id) : line; own && own != line)
            menu->addAction(CodeView::tr("Go to Definition\tF12"), this, [this, own] { m_view.goToLine(*own); });
        if (const Node *node = value ? value.node : code().nodeOf(line); node && isDebuggable())
            m_panes.addNodeActions(*menu, m_pane, *node, value ? value.index : -1);
        if (isDebuggable() && breakableLine(code(), line))
            menu->addAction(CodeView::tr("Break on This Line If…\tShift+F9"), this,
                            [this, line] { editCondition(line); });
        menu->popup(position);
    }

    GraphPane &m_pane;
    CodeView &m_view;
    StagePanes &m_panes;
    Debugger &m_debugger;
    const Document &m_document;
    Selection &m_selection;
};

void offerExpansions(Debugger &debugger, StagePanes &panes, const Document &document)
{
    const auto show = [&](Stage stage, const Node &node) {
        Tensors inputs;
        for (const Value &input : node.inputs) {
            const RunMoment *moment = debugger.moment();
            inputs.push_back(moment ? moment->valueOf(moment->own(input, document.provenance())) : Tensor());
        }
        showExpansion(panes.window(), document.conversion()->stages.at(stage), node, std::move(inputs));
    };
    QObject::connect(
        &panes, &StagePanes::nodeMenuOpening, &debugger, [show](QMenu *menu, Stage stage, const Node &node) {
            if (hasExpansion(node))
                menu->addAction(CodeView::tr("Show Expansion"), menu, [show, stage, &node] { show(stage, node); });
        });
}

} // namespace

void attachCode(Debugger &debugger, StagePanes &panes, const Document &document, Selection &selection, QMenu &viewMenu)
{
    for (GraphPane *pane : {&panes.left(), &panes.right()})
        new CodeControls(*pane, panes, debugger, document, selection);
    offerExpansions(debugger, panes, document);
    debugger.setStepOver([&panes, &debugger]() -> DebugSession::Test {
        for (GraphPane *pane : panes.visiblePanes()) {
            const CodeView &view = pane->codeView();
            if (pane->showsCode() && view.code() && pane->stage() == debugger.stage() && !panes.showsOtherModel(*pane))
                return lineStepTest(*view.code(), view.folds());
        }
        return {};
    });

    QAction *first = viewMenu.actions().value(0);
    auto *toggle = new QAction(CodeView::tr("Graph or Code"), &debugger);
    toggle->setShortcut(Qt::CTRL | Qt::Key_U);
    QObject::connect(toggle, &QAction::triggered, &panes,
                     [&panes] { panes.active().setShowsCode(!panes.active().showsCode()); });
    auto *beside = new QAction(CodeView::tr("Code Beside Graph"), &debugger);
    beside->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_U);
    QObject::connect(beside, &QAction::triggered, &panes, [&panes] { showCodeBesideGraph(panes); });
    viewMenu.insertActions(first, {toggle, beside});
    viewMenu.insertSeparator(first);
}

void showCodeBesideGraph(StagePanes &panes)
{
    panes.sideBySide().setChecked(true);
    panes.left().setShowsCode(false);
    panes.right().setShowsCode(true);
    panes.showStage(panes.left(), panes.right().stage());
    panes.setSizes({panes.width() * 3 / 8, panes.width() * 5 / 8});
    panes.activate(panes.right());
}

} // namespace switchyard::ui
