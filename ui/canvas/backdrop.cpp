#include "ui/canvas/backdrop.h"

#include "ui/base/theme.h"

#include <QPainter>
#include <QWidget>

namespace switchyard::ui {
namespace {

/// Where a kept span should start, to hold the view's with `spare` pixels left over. One that holds it already stays,
/// since a thin strip costs nearly as much to paint as a wide one. Otherwise most of the spare goes ahead of the view.
int keptStart(int kept, int view, int spare)
{
    const int behind = spare / 8;
    return view < kept ? view - spare + behind : view > kept + spare ? view - behind : kept;
}

} // namespace

void Backdrop::paint(QPainter &painter, const QWidget &widget, const Scene &scene, const Overlay &overlay, double zoom,
                     QPointF origin)
{
    constexpr int margin = 96;
    const double ratio = widget.devicePixelRatio();
    const QRect view((-origin * ratio).toPoint(), QSize(qCeil(widget.width() * ratio), qCeil(widget.height() * ratio)));
    const QRect around = view.marginsAdded(QMargins() + qRound(margin * ratio));
    if (m_pixmap.size() != around.size())
        m_pixmap = QPixmap(around.size());
    if (m_zoom != zoom || m_pixelRatio != ratio || m_extent.size() != around.size())
        forget();
    m_zoom = zoom;
    m_pixelRatio = ratio;
    m_viewportWidth = widget.width() / zoom;

    if (!m_painted.intersects(view)) {
        // The next frame of a zoom would have no use for the margin.
        m_extent = around;
        m_painted = view;
        render(view, scene, overlay);
    } else if (!QRegion(view).subtracted(m_painted).isEmpty()) {
        const QPoint corner(keptStart(m_extent.x(), view.x(), m_extent.width() - view.width()),
                            keptStart(m_extent.y(), view.y(), m_extent.height() - view.height()));
        m_pixmap.scroll(m_extent.x() - corner.x(), m_extent.y() - corner.y(), m_pixmap.rect());
        m_extent.moveTopLeft(corner);
        render(QRegion(m_extent).subtracted(std::exchange(m_painted, m_extent)), scene, overlay);
    }
    painter.drawPixmap(QRectF({}, QSizeF(view.size()) / ratio), m_pixmap, view.translated(-m_extent.topLeft()));
}

void Backdrop::render(const QRegion &region, const Scene &scene, const Overlay &overlay)
{
    const double scale = m_zoom * m_pixelRatio;
    for (const QRect &part : region) {
        QPainter painter(&m_pixmap);
        painter.translate(-m_extent.topLeft());
        painter.setClipRect(part);
        painter.fillRect(part, colorOf(Color::Canvas));
        painter.scale(scale, scale);
        scene.paint(painter, {QPointF(part.topLeft()) / scale, QSizeF(part.size()) / scale}, m_zoom, overlay,
                    m_viewportWidth);
    }
}

} // namespace switchyard::ui
