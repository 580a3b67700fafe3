#include "ui/canvas/navigation.h"

#include "core/views/lineage.h"
#include "ui/base/qt_text.h"
#include "ui/base/why_not.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/document.h"

namespace switchyard::ui {

Navigation::Navigation(Document &document, Selection &selection, StagePanes &panes)
    : QObject(&panes), m_document(document), m_selection(selection), m_panes(panes)
{
    connect(&document, &Document::converted, this, [this] { m_ends.clear(); });
}

void Navigation::addActions(const Menus &menus)
{
    QMenu *go = menus.go;
    go->addAction(tr("Back"), Qt::ALT | Qt::Key_Left, this, [this] { travel(&Selection::back); });
    go->addAction(tr("Forward"), Qt::ALT | Qt::Key_Right, this, [this] { travel(&Selection::forward); });
    go->addSeparator();
    go->addAction(tr("Up an Edge"), Qt::CTRL | Qt::Key_Up, this, [this] { followEdge(true); });
    go->addAction(tr("Down an Edge"), Qt::CTRL | Qt::Key_Down, this, [this] { followEdge(false); });
    go->addAction(tr("Next Edge Instead"), Qt::CTRL | Qt::Key_Right, this, [this] { takeOtherEdge(1); });
    go->addAction(tr("Previous Edge Instead"), Qt::CTRL | Qt::Key_Left, this, [this] { takeOtherEdge(-1); });
    go->addSeparator();
    go->addAction(tr("Enter Region"), Qt::ALT | Qt::Key_Down, this, [this] {
        if (const auto [pane, region] = m_panes.selectedRegion(); pane) {
            m_panes.activate(*pane);
            pane->enter(region);
        } else {
            sayWhyNot(m_panes, tr("Select a loop, a conditional or one of their regions first."));
        }
    });
    go->addAction(tr("Leave Region"), Qt::ALT | Qt::Key_Up, this, [this] { m_panes.active().leave(); });
    go->addSeparator();
    go->addAction(tr("Other Pane"), Qt::Key_F6, this, [this] {
        if (!m_panes.left().isVisible())
            sayWhyNot(m_panes, tr("Only one pane is shown. Ctrl+\\ shows both."));
        const bool toLeft = m_panes.right().hasFocus() && m_panes.left().isVisible();
        m_panes.activate(toLeft ? m_panes.left() : m_panes.right());
    });
    for (const auto &[title, pane, keys] : {std::tuple(tr("Stage on the Left"), &m_panes.left(), "Alt+%1"),
                                            std::tuple(tr("Stage on the Right"), &m_panes.right(), "Ctrl+%1")}) {
        QMenu *stages = go->addMenu(title);
        using enum Stage;
        // `fitted` is not always there, so its key comes last.
        for (int key = 0; const Stage stage : {Before, Loops, Conds, After, Onnx, Fitted}) {
            stages->addAction(toQt(stageName(stage)), QKeySequence(QString(keys).arg(++key)), this,
                              [this, pane = pane, stage] { m_panes.showStage(*pane, stage); });
        }
    }
    go->addSeparator();
    go->addAction(tr("Next Rewrite"), Qt::CTRL | Qt::Key_Period, this, [this] { stepThroughRewrites(1); });
    go->addAction(tr("Previous Rewrite"), Qt::CTRL | Qt::Key_Comma, this, [this] { stepThroughRewrites(-1); });
}

void Navigation::travel(void (Selection::*move)())
{
    const Subject before = m_selection.subject();
    (m_selection.*move)();
    if (m_selection.subject() == before)
        sayWhyNot(m_panes, tr("The history of the selection ends here."));
}

void Navigation::followEdge(bool upwards)
{
    const std::optional<NodeId> selected = m_selection.subject().node;
    if (!selected)
        return sayWhyNot(m_panes, tr("Select a node first."));
    const Stage stage = (m_panes.showsOtherModel(m_panes.active()) ? m_panes.right() : m_panes.active()).stage();
    const std::vector<NodeId> here = m_document.provenance().counterparts(*selected, stage);
    if (here.empty())
        return sayWhyNot(m_panes, tr("The selected node is not in this stage."));
    const Graph &graph = m_document.conversion()->graph(stage);
    std::vector<NodeId> ends = upwards ? producersOf(graph, here.front()) : consumersOf(graph, here.front());
    if (ends.empty())
        return sayWhyNot(m_panes, upwards ? tr("This node has no inputs.") : tr("No node uses this one."));
    m_ends = std::move(ends);
    m_selection.select({m_ends.front(), stage});
}

void Navigation::takeOtherEdge(int step)
{
    const Subject subject = m_selection.subject();
    const auto count = std::ssize(m_ends);
    if (const auto index = std::ranges::find(m_ends, subject.node) - m_ends.begin(); index == count)
        sayWhyNot(m_panes, tr("Go along an edge first, with Ctrl+Up or Ctrl+Down."));
    else if (count == 1)
        sayWhyNot(m_panes, tr("There was no other edge to take."));
    else
        m_selection.follow({m_ends[(index + count + step) % count], subject.stage}, nullptr);
}

void Navigation::stepThroughRewrites(int step)
{
    const auto count = m_document.isOpen() ? static_cast<ptrdiff_t>(m_document.provenance().rewriteCount()) : 0;
    if (count == 0)
        return sayWhyNot(m_panes, tr("Conversion has changed nothing."));
    const std::optional<size_t> current = m_selection.subject().rewrite;
    m_selection.select({.rewrite = current ? (*current + count + step) % count : step > 0 ? 0 : count - 1});
}

} // namespace switchyard::ui
