#include "ui/canvas/minimap.h"

#include "ui/base/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace switchyard::ui {
namespace {

constexpr QSizeF largest(110, 130);
/// A long chain is stretched to this, to stay a shape.
constexpr QSizeF smallest(36, 36);
constexpr int padding = 5;

Color tintOf(const diagram::Element &element)
{
    for (const diagram::Primitive &primitive : element.primitives) {
        const auto *box = std::get_if<diagram::RoundedBox>(&primitive);
        if (box && box->fill.color >= Color::Loop && box->fill.color <= Color::Group)
            return box->fill.color;
    }
    return Color::Edge;
}

} // namespace

Minimap::Minimap(const Scene &scene, QWidget *parent) : QWidget(parent), m_scene(scene)
{
    setCursor(Qt::PointingHandCursor);
    setAccessibleName(tr("Overview"));
    hide();
}

void Minimap::sceneChanged()
{
    m_sketch = {};
    resize(m_scene.bounds().size().scaled(largest, Qt::KeepAspectRatio).expandedTo(smallest).toSize());
    update();
}

void Minimap::setViewport(const QRectF &viewport)
{
    m_viewport = viewport;
    update();
}

QTransform Minimap::fromPicture() const
{
    const QSizeF size = m_scene.bounds().size().expandedTo({1, 1});
    return QTransform::fromTranslate(padding, padding)
        .scale((width() - 2 * padding) / size.width(), (height() - 2 * padding) / size.height());
}

QPixmap Minimap::sketch() const
{
    QPixmap pixmap(size() * devicePixelRatio());
    pixmap.setDevicePixelRatio(devicePixelRatio());
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(colorOf(Color::Divider));
    painter.setBrush(colorOf(Color::Canvas));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    const QTransform transform = fromPicture();
    for (const diagram::Element &element : m_scene.picture().elements) {
        if (element.kind == diagram::ElementKind::Edge || element.kind == diagram::ElementKind::Row)
            continue;
        QRectF rect = transform.mapRect(toQt(element.bounds));
        rect.setSize(rect.size().expandedTo({1, 0.5}));
        // Tints laid on one another would turn muddy.
        if (element.open)
            painter.fillRect(rect, colorOf(Color::Canvas));
        painter.fillRect(rect, colorOf(tintOf(element), element.open ? 0.14 : 0.7));
    }
    return pixmap;
}

void Minimap::paintEvent(QPaintEvent *)
{
    if (m_sketch.isNull() || m_sketch.devicePixelRatio() != devicePixelRatio())
        m_sketch = sketch();
    QPainter painter(this);
    painter.drawPixmap(0, 0, m_sketch);

    QRectF viewport = fromPicture().mapRect(m_viewport);
    viewport.setSize(viewport.size().expandedTo({3, 3}));
    painter.setPen(colorOf(Color::Accent, 0.8));
    painter.setBrush(colorOf(Color::Accent, 0.07));
    painter.drawRect(viewport.toRect() & rect().adjusted(2, 2, -3, -3));
}

void Minimap::mousePressEvent(QMouseEvent *event)
{
    Q_EMIT pointed(fromPicture().inverted().map(event->position()));
}

void Minimap::mouseMoveEvent(QMouseEvent *event)
{
    mousePressEvent(event);
}

void Minimap::changeEvent(QEvent *event)
{
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange)
        m_sketch = {};
}

} // namespace switchyard::ui
