#pragma once

#include "core/views/overlay.h"

#include <QRectF>

class QPainter;

namespace switchyard::ui {

inline QPointF toQt(diagram::Point point)
{
    return {point.x, point.y};
}

inline QRectF toQt(const diagram::Rect &rect)
{
    return {rect.x, rect.y, rect.width, rect.height};
}

/// Paints in the picture's own coordinates, and leaves out what is too small to see at `zoom`.
/// With a `tint`, lines take that colour and there is no text.
void paintElement(QPainter &painter, const diagram::Element &element, double zoom,
                  diagram::Color tint = diagram::Color::None);

/// A display list that can be painted in part and pointed at. Both pass over a box out of reach with all that it holds.
class Scene {
public:
    Scene() : Scene(std::make_shared<diagram::DisplayList>()) {}
    explicit Scene(std::shared_ptr<const diagram::DisplayList> picture);

    const diagram::DisplayList &picture() const { return *m_picture; }
    const diagram::Element &element(int index) const { return m_picture->elements[index]; }
    int count() const { return static_cast<int>(m_extents.size()); }
    QRectF bounds() const { return {0, 0, m_picture->size.width, m_picture->size.height}; }

    /// The elements that reach into `area`, in the order of painting, less the contents of boxes too small to show any.
    std::vector<int> elementsIn(const QRectF &area, double zoom) const;
    /// Around the boxes that begin above `bottom`.
    QRectF boxesAbove(double bottom) const;
    /// The topmost box at the point, or an edge within `reach` of it; noElement if there is neither.
    int elementAt(QPointF point, double reach) const;
    /// The nearest box to the side of `from` that the unit vector `direction` points at, or noElement.
    int neighbour(int from, QPointF direction) const;

    /// Leaves to the caller the overlay's marks, and the headings that slide in a viewport of that width.
    void paint(QPainter &painter, const QRectF &area, double zoom, const Overlay &overlay = {},
               double viewportWidth = qInf()) const;
    /// The headings of the wide open boxes, each slid along its box to stay within the viewport.
    void paintSlidingHeadings(QPainter &painter, const QRectF &viewport, double zoom, const Overlay &overlay) const;

private:
    struct Extent {
        QRectF bounds;
        int end = 0; ///< Past the last element inside.
    };

    std::shared_ptr<const diagram::DisplayList> m_picture;
    std::vector<Extent> m_extents;
};

} // namespace switchyard::ui
