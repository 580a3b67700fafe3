#include "ui/canvas/backdrop.h"

#include "ui/base/theme.h"

#include <QPainter>
#include <QWidget>

namespace switchyard::ui {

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

    if (!m_painted.intersects(view)) {
        // The next frame of a zoom would have no use for the margin.
        m_extent = around;
        m_painted = view;
        render(view, scene, overlay);
    } else if (!QRegion(view).subtracted(m_painted).isEmpty()) {
        const QPoint shift = m_extent.topLeft() - around.topLeft();
        m_pixmap.scroll(shift.x(), shift.y(), m_pixmap.rect());
        m_extent = around;
        render(QRegion(around).subtracted(std::exchange(m_painted, around)), scene, overlay);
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
                    Scene::Headings::LeftOut);
    }
}

} // namespace switchyard::ui
