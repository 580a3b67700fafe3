#include "ui/canvas/canvas.h"

#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/canvas/minimap.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace switchyard::ui {
namespace {

using diagram::ElementKind;
using diagram::noElement;

constexpr double largestZoom = 4;
constexpr double largestFirstZoom = 1.1;
/// A picture is shown whole down to the first of these, and else in part at the second. Only so as not to cut boxes off
/// at the sides does the view zoom out as far as the third.
constexpr double smallestWholeZoom = 0.62;
constexpr double readableZoom = 0.85;
constexpr double smallestReadableZoom = 0.58;
/// To see a model from its first layer to its last is worth smaller letters.
constexpr double smallestMainZoom = 0.5;
/// Of the picture, this much always stays on screen.
constexpr double keptInSight = 80;

/// How far to move the span from `low` to `high` for it to lie within `room`; one that cannot shows its start.
double shiftInto(double low, double high, double room)
{
    constexpr double margin = 24;
    if (low >= 0 && high <= room)
        return 0;
    return high - low > room - 2 * margin ? margin - low : (room - low - high) / 2;
}

/// Stops at the picture's edge, rather than show emptiness beyond it. `spare` is how much longer the canvas is.
double withinPicture(double position, double spare)
{
    return spare >= 0 ? spare / 2 : std::clamp(position, spare, 0.0);
}

std::optional<QPointF> directionOf(int key)
{
    switch (key) {
    case Qt::Key_Left:
        return QPointF(-1, 0);
    case Qt::Key_Right:
        return QPointF(1, 0);
    case Qt::Key_Up:
        return QPointF(0, -1);
    case Qt::Key_Down:
        return QPointF(0, 1);
    default:
        return std::nullopt;
    }
}

void paintRing(QPainter &painter, const diagram::Element &element, const QColor &color, double zoom)
{
    const double gap = element.kind == ElementKind::Row ? -1 : element.open ? 1 : 2.5;
    const auto *box = element.primitives.empty() ? nullptr : std::get_if<diagram::RoundedBox>(&element.primitives[0]);
    const QRectF ring = toQt(element.bounds.grownBy(gap));
    const double radius = std::min((box ? box->radius : 4) + gap, ring.height() / 2);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(color, std::max(1.8, 1.5 / zoom)));
    painter.drawRoundedRect(ring, radius, radius);
}

} // namespace

Canvas::Canvas() : m_minimap(new Minimap(m_scene, this))
{
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(160, 80);
    m_glide.setDuration(160);
    m_glide.setEasingCurve(QEasingCurve::OutCubic);
    connect(&m_glide, &QVariantAnimation::valueChanged, this, [this](const QVariant &origin) {
        if (isGliding())
            setView(m_zoom, origin.toPointF());
    });
    connect(m_minimap, &Minimap::pointed, this,
            [this](QPointF point) { moveView(m_zoom, QRectF(rect()).center() - point * m_zoom); });
}

void Canvas::setPicture(std::shared_ptr<const diagram::DisplayList> picture)
{
    m_glide.stop();
    m_scene = Scene(std::move(picture));
    m_backdrop.forget();
    m_mainPart = {};
    m_selected.clear();
    m_overlay = {};
    m_hovered = noElement;
    m_minimap->sceneChanged();
    setView(m_zoom, m_origin);
}

void Canvas::setPlaceholder(const QString &text)
{
    m_placeholder = text;
    update();
}

void Canvas::setSelected(std::vector<int> elements)
{
    m_selected = std::move(elements);
    update();
}

void Canvas::setOverlay(Overlay overlay)
{
    if (overlay.faded != m_overlay.faded || overlay.unlabelled != m_overlay.unlabelled)
        m_backdrop.forget();
    m_overlay = std::move(overlay);
    update();
}

QTransform Canvas::fromPicture() const
{
    return QTransform::fromTranslate(m_origin.x(), m_origin.y()).scale(m_zoom, m_zoom);
}

QRectF Canvas::visibleArea() const
{
    return {-m_origin / m_zoom, QSizeF(size()) / m_zoom};
}

QRectF Canvas::onScreen(int element) const
{
    return fromPicture().mapRect(toQt(m_scene.element(element).bounds));
}

int Canvas::elementAt(QPointF position) const
{
    return m_scene.elementAt((position - m_origin) / m_zoom, 4 / m_zoom);
}

/// A closed box has one in its upper right corner.
bool Canvas::isOnPlusSign(int element, QPointF position) const
{
    if (element == noElement || m_scene.element(element).open || m_scene.element(element).key.empty())
        return false;
    const double side = 24 * m_zoom;
    return QRectF(onScreen(element).topRight(), QSizeF(-side, side)).contains(position);
}

double Canvas::zoomThatFits() const
{
    const QSizeF picture = m_scene.bounds().size().expandedTo({1, 1});
    return std::min({width() / picture.width(), height() / picture.height(), largestFirstZoom});
}

void Canvas::setView(double zoom, QPointF origin)
{
    const QSizeF extent = m_scene.bounds().size() * zoom;
    const auto kept = [ratio = devicePixelRatio()](double position, double length, double room) {
        const double part = std::min({keptInSight, length, room});
        return std::round(std::clamp(position, part - length, room - part) * ratio) / ratio;
    };
    m_origin = {kept(origin.x(), extent.width(), width()), kept(origin.y(), extent.height(), height())};
    m_zoom = zoom;

    m_minimap->setViewport(visibleArea());
    m_minimap->move(width() - m_minimap->width() - 10, height() - m_minimap->height() - 10);
    m_minimap->setVisible((extent.width() > 1.3 * width() || extent.height() > 1.3 * height())
                          && height() > 3 * m_minimap->height());
    update();
}

void Canvas::moveView(double zoom, QPointF origin)
{
    m_glide.stop();
    m_atFirstView = false;
    setView(zoom, origin);
    Q_EMIT viewMoved();
}

/// Returns false if there is none, or if it would be too small to read.
bool Canvas::showMainPart()
{
    const QRectF part = m_mainPart.adjusted(-12, -12, 12, 12);
    const double fitting = std::min({width() / part.width(), height() / part.height(), smallestWholeZoom});
    if (m_mainPart.isEmpty() || fitting < smallestMainZoom)
        return false;
    const double zoom = zoomThatFits() >= smallestMainZoom * 1.1 ? zoomThatFits() : fitting;
    const QSizeF spare = QSizeF(size()) - m_scene.bounds().size() * zoom;
    const QPointF centered = QRectF(rect()).center() - part.center() * zoom;
    moveView(zoom, {withinPicture(centered.x(), spare.width()), withinPicture(centered.y(), spare.height())});
    return true;
}

void Canvas::showFirstView()
{
    if (zoomThatFits() < smallestWholeZoom && showMainPart()) {
        m_atFirstView = true;
        return;
    }
    const QRectF picture = m_scene.bounds();
    double zoom = zoomThatFits();
    double middle = picture.center().x();
    if (zoom < smallestWholeZoom) {
        // What lies further down may be wider than what the first screen shows.
        const auto firstScreen = [&] { return m_scene.boxesAbove(height() / zoom); };
        const auto fitsAcross = [&] { return firstScreen().width() * zoom <= width() - 12; };
        for (zoom = readableZoom; zoom - 0.009 > smallestReadableZoom && !fitsAcross();)
            zoom -= 0.01;
        if (picture.width() * zoom > width())
            middle = firstScreen().center().x();
        if (const int top = m_scene.neighbour(noElement, {0, 1}); !fitsAcross() && top != noElement) {
            zoom = smallestWholeZoom;
            const double half = std::min(width() / zoom, picture.width()) / 2;
            middle = std::clamp(m_scene.element(top).bounds.center().x, half, picture.width() - half);
        }
    }
    moveView(zoom, {width() / 2.0 - middle * zoom, std::clamp((height() - picture.height() * zoom) / 2, 0.0, 24.0)});
    m_atFirstView = true;
}

void Canvas::zoomToFit()
{
    const double zoom = zoomThatFits();
    moveView(zoom, QRectF(rect()).center() - m_scene.bounds().center() * zoom);
}

void Canvas::zoomBy(double factor)
{
    zoomAbout(QRectF(rect()).center(), factor);
}

void Canvas::zoomAbout(QPointF position, double factor)
{
    const double zoom = std::clamp(m_zoom * factor, std::min(zoomThatFits() * 0.8, 0.3), largestZoom);
    moveView(zoom, position - (position - m_origin) * zoom / m_zoom);
}

void Canvas::panBy(QPointF distance)
{
    moveView(m_zoom, m_origin + distance);
}

void Canvas::bringIntoView(const std::vector<int> &elements)
{
    if (elements.empty())
        return;
    if (m_zoom < smallestWholeZoom / 2)
        zoomAbout(onScreen(elements.front()).center(), readableZoom / m_zoom);
    // A box that is a little too large is better seen whole.
    const double across = width() / m_scene.element(elements.front()).bounds.grownBy(12).width;
    if (across < m_zoom && across >= smallestReadableZoom)
        zoomBy(across / m_zoom);
    QRectF target;
    for (const int element : elements)
        target |= onScreen(element);
    const QRectF first = onScreen(elements.front());
    if (target.height() > height())
        target.setTop(first.top());
    // Of a box that is too wide the middle is shown, and its heading slides there.
    if (target.width() > width()) {
        const double shown = std::min(first.width(), 0.8 * width());
        if (first.width() <= width() || !first.contains(QRectF(rect()).center()))
            target = {first.center().x() - shown / 2, target.top(), shown, target.height()};
    }
    // Whoever is looking inside a large box has it in view already.
    const QRectF covered = target & QRectF(rect());
    if (covered.width() * covered.height() > 0.7 * width() * height())
        return;
    const QPointF shift(shiftInto(target.left(), target.right(), width()),
                        shiftInto(target.top(), target.bottom(), height()));
    m_glide.stop();
    if (shift.isNull())
        return;

    const QSizeF spare = QSizeF(size()) - m_scene.bounds().size() * m_zoom;
    const QPointF goal = m_origin + shift;
    m_atFirstView = false;
    m_glide.setStartValue(m_origin);
    m_glide.setEndValue(QPointF(withinPicture(goal.x(), spare.width()), withinPicture(goal.y(), spare.height())));
    m_glide.start();
}

void Canvas::paintEvent(QPaintEvent *event)
{
    QPainter painter(this);
    if (m_scene.count() == 0) {
        painter.fillRect(event->rect(), colorOf(Color::Canvas));
        painter.setPen(colorOf(Color::MutedText));
        painter.drawText(rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_placeholder);
        return;
    }
    m_backdrop.paint(painter, *this, m_scene, m_overlay, m_zoom, m_origin);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setTransform(fromPicture());
    const QRectF area = fromPicture().inverted().mapRect(QRectF(event->rect()));
    m_scene.paintSlidingHeadings(painter, visibleArea(), m_zoom, m_overlay);
    paintHighlights(painter, area);
    for (const diagram::Element &mark : m_overlay.marks) {
        if (toQt(mark.bounds).intersects(area))
            paintElement(painter, mark, m_zoom);
    }
    if (m_overlay.legend) {
        painter.setTransform(QTransform::fromTranslate(12, height() - m_overlay.legend->bounds.height - 12));
        paintElement(painter, *m_overlay.legend, 1);
    }
}

void Canvas::paintHighlights(QPainter &painter, const QRectF &area) const
{
    if (m_selected.empty() && m_hovered == noElement)
        return;
    std::vector<int> sorted = m_selected;
    std::ranges::sort(sorted);
    const auto isSelected = [&](int index) { return std::ranges::binary_search(sorted, index); };
    const auto isSelectedCard = [&](int index) { return isSelected(index) && !m_scene.element(index).open; };
    for (const int index : m_scene.elementsIn(area, m_zoom)) {
        const diagram::Element &element = m_scene.element(index);
        if (element.kind == ElementKind::Edge) {
            if (index == m_hovered
                || (sorted.size() == 1 && (isSelectedCard(element.from) || isSelectedCard(element.to))))
                paintElement(painter, element, m_zoom, Color::Accent);
        } else if (isSelected(index) || (index == m_hovered && !element.open)) {
            paintRing(painter, element, colorOf(Color::Accent, isSelected(index) ? 1 : 0.3), m_zoom);
        }
    }
}

bool Canvas::event(QEvent *event)
{
    if (event->type() == QEvent::ToolTip) {
        const auto *help = static_cast<QHelpEvent *>(event);
        const int element = elementAt(help->pos());
        const std::string text = element == noElement ? "" : m_scene.element(element).tooltip;
        QToolTip::showText(help->globalPos(), plainToolTip(QString::fromStdString(text)), this);
        return true;
    }
    if (event->type() == QEvent::NativeGesture) {
        const auto *gesture = static_cast<QNativeGestureEvent *>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomAbout(gesture->position(), 1 + gesture->value());
        else if (gesture->gestureType() == Qt::PanNativeGesture)
            panBy(gesture->delta());
        return true;
    }
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange)
        m_backdrop.forget();
    if (event->type() == QEvent::Leave)
        setHovered(noElement);
    return QWidget::event(event);
}

void Canvas::resizeEvent(QResizeEvent *event)
{
    // A panel that appears must not hide what was being looked at.
    const bool showedSelection =
        !m_selected.empty() && (isGliding() || onScreen(m_selected.front()).intersects(QRectF({}, event->oldSize())));
    if (m_atFirstView)
        showFirstView();
    else
        setView(m_zoom, m_origin + QPointF((width() - event->oldSize().width()) / 2.0, 0));
    if (showedSelection)
        bringIntoView(m_selected);
}

void Canvas::wheelEvent(QWheelEvent *event)
{
    if (event->modifiers() & Qt::ControlModifier) {
        zoomAbout(event->position(), std::pow(1.2, event->angleDelta().y() / 120.0));
        return;
    }
    const QPointF distance = event->pixelDelta().isNull() ? QPointF(event->angleDelta()) * 0.7 : event->pixelDelta();
    panBy(event->modifiers() & Qt::ShiftModifier ? distance.transposed() : distance);
}

void Canvas::mousePressEvent(QMouseEvent *event)
{
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        m_grabbedAt = event->position();
    else
        event->ignore();
}

void Canvas::mouseMoveEvent(QMouseEvent *event)
{
    if (!m_grabbedAt) {
        setHovered(elementAt(event->position()));
        setCursor(isOnPlusSign(m_hovered, event->position()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        return;
    }
    const QPointF distance = event->position() - *m_grabbedAt;
    if (!m_dragging && distance.manhattanLength() < QApplication::startDragDistance() / 2.0)
        return;
    m_dragging = true;
    setCursor(Qt::ClosedHandCursor);
    const QPointF whole = distance.toPoint();
    *m_grabbedAt += whole;
    panBy(whole);
}

void Canvas::mouseReleaseEvent(QMouseEvent *event)
{
    const bool clicked = m_grabbedAt && !m_dragging && event->button() == Qt::LeftButton;
    m_grabbedAt.reset();
    m_dragging = false;
    unsetCursor();
    if (clicked)
        click(event->position());
}

void Canvas::click(QPointF position)
{
    const int element = elementAt(position);
    const auto distanceTo = [&](int end) {
        const QRectF box = onScreen(end);
        const QPointF nearest(std::clamp(position.x(), box.left(), box.right()),
                              std::clamp(position.y(), box.top(), box.bottom()));
        return QLineF(position, nearest).length();
    };
    const diagram::Element *edge = element == noElement ? nullptr : &m_scene.element(element);
    const bool follows = edge && edge->source != noElement && edge->target != noElement;
    const bool opens = isOnPlusSign(element, position);
    m_clickMoved = follows || opens;
    if (opens)
        Q_EMIT activated(element);
    else if (follows)
        Q_EMIT followed(element, distanceTo(edge->target) > distanceTo(edge->source));
    else
        Q_EMIT picked(element);
}

void Canvas::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (event->button() != Qt::LeftButton)
        event->ignore();
    else if (!std::exchange(m_clickMoved, false))
        Q_EMIT activated(elementAt(event->position()));
}

void Canvas::keyPressEvent(QKeyEvent *event)
{
    const int key = event->key();
    if (const std::optional<QPointF> direction = directionOf(key)) {
        if (event->modifiers() & Qt::ShiftModifier) {
            panBy(*direction * -60);
        } else if (const int next = m_scene.neighbour(firstSelected(), *direction); next != noElement) {
            Q_EMIT picked(next);
            bringIntoView({next});
        }
    } else if (key == Qt::Key_PageUp || key == Qt::Key_PageDown) {
        panBy({0, (key == Qt::Key_PageUp ? 0.8 : -0.8) * height()});
    } else if (key == Qt::Key_Home) {
        showFirstView();
    } else if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space) {
        Q_EMIT activated(firstSelected());
    } else if (key == Qt::Key_Escape) {
        Q_EMIT picked(noElement);
    } else {
        event->ignore();
    }
}

void Canvas::contextMenuEvent(QContextMenuEvent *event)
{
    const bool byMouse = event->reason() == QContextMenuEvent::Mouse;
    Q_EMIT menuRequested(byMouse ? elementAt(event->pos()) : firstSelected(), event->globalPos());
}

void Canvas::setHovered(int element)
{
    if (std::exchange(m_hovered, element) != element)
        update();
}

} // namespace switchyard::ui
