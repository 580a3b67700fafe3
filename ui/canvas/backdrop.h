#pragma once

#include "ui/canvas/pane_scene.h"

#include <QPixmap>
#include <QRegion>

namespace switchyard::ui {

/// Keeps what was painted of a scene in and around the view, so that panning paints only what is new.
class Backdrop {
public:
    /// For when the scene, its overlay or the theme has changed.
    void forget() { m_painted = {}; }
    /// Fills the widget with all of the scene but its marks and sliding headings. `origin` is where the scene's corner
    /// is, which must be on a whole pixel of the screen.
    void paint(QPainter &painter, const QWidget &widget, const Scene &scene, const Overlay &overlay, double zoom,
               QPointF origin);

private:
    void render(const QRegion &region, const Scene &scene, const Overlay &overlay);

    QPixmap m_pixmap;
    double m_zoom = 0;
    double m_pixelRatio = 0;
    double m_viewportWidth = 0;
    // These are in the screen's pixels, from the scene's corner.
    QRect m_extent;
    QRegion m_painted;
};

} // namespace switchyard::ui
