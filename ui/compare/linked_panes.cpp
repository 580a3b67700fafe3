#include "ui/compare/linked_panes.h"

#include "core/views/model_comparison.h"
#include "core/views/paired_pictures.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"

#include <QScopedValueRollback>
#include <QTimer>

namespace switchyard::ui {
namespace {

/// The point of its picture that is in the middle of a canvas.
QPointF middleOf(const Canvas &canvas)
{
    const QPointF corner = toQt(canvas.scene().element(0).bounds.topLeft());
    return corner + (QRectF(canvas.rect()).center() - canvas.onScreen(0).topLeft()) / canvas.zoom();
}

} // namespace

LinkedPanes::LinkedPanes(GraphPane &first, GraphPane &second, std::shared_ptr<const ModelComparison> comparison)
    : m_first(first), m_second(second), m_comparison(std::move(comparison))
{
    for (GraphPane *pane : {&first, &second}) {
        // Only afterwards does it show whether the move was to a first view, or the start of a glide.
        connect(&pane->canvas(), &Canvas::viewMoved, this, [this, pane] {
            if (!m_isFollowing)
                QTimer::singleShot(0, this, [this, pane] { moveAlike(*pane); });
        });
        connect(&pane->canvas(), &Canvas::activated, this, [this, pane](int box) { toggleAlike(*pane, box); });
    }
}

bool LinkedPanes::areDrawn() const
{
    const auto shows = [](const GraphPane &pane, const Graph &graph) {
        return pane.isDrawn() && pane.canvas().scene().count() > 0 && &pane.conversion()->graph(pane.stage()) == &graph;
    };
    return shows(m_first, m_comparison->firstGraph()) && shows(m_second, m_comparison->secondGraph());
}

PairedPictures LinkedPanes::picturesLedBy(const GraphPane &leader) const
{
    const NodePairing &pairing = m_comparison->diff.pairing;
    return {leader.canvas().scene().picture(), otherThan(leader).canvas().scene().picture(),
            &leader == &m_first ? pairing.ofFirst : pairing.ofSecond};
}

void LinkedPanes::moveAlike(GraphPane &leader)
{
    const Canvas &own = leader.canvas();
    Canvas &other = otherThan(leader).canvas();
    // A pane that is on its way to the selection knows better where to go.
    if (!areDrawn() || own.isAtFirstView() || own.isGliding() || other.isGliding())
        return;
    const QScopedValueRollback following(m_isFollowing, true);
    other.zoomBy(own.zoom() / other.zoom());
    const QPointF middle = middleOf(own);
    const QPointF wanted = toQt(picturesLedBy(leader).counterpartOf(diagram::Point{middle.x(), middle.y()}));
    other.panBy((middleOf(other) - wanted) * other.zoom());
}

void LinkedPanes::toggleAlike(GraphPane &leader, int box)
{
    if (!areDrawn() || box == diagram::noElement || leader.canvas().scene().element(box).key.empty())
        return;
    const PairedPictures pictures = picturesLedBy(leader);
    const int other = pictures.counterpartOf(box);
    if (other != diagram::noElement && pictures.follower.elements[other].open == pictures.leader.elements[box].open)
        otherThan(leader).toggle(other);
}

} // namespace switchyard::ui
