#include "ui/debugger/heat_map_view.h"

#include "ui/base/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace switchyard::ui {
namespace {

/// For the numbers of the rows and the columns, the colour bar, and the value under the pointer.
constexpr QMarginsF margins(44, 20, 92, 26);

/// The colour of an element that has none, so that it differs from the padding.
QColor overGround(QColor color)
{
    const QColor ground = colorOf(Chrome::Track);
    const float part = color.alphaF();
    return QColor::fromRgbF(std::lerp(ground.redF(), color.redF(), part),
                            std::lerp(ground.greenF(), color.greenF(), part),
                            std::lerp(ground.blueF(), color.blueF(), part));
}

/// The least of 1, 2, 5, 10, 20 and so on at which numbers are this far apart.
int64_t tickStep(double cellSize, double distance)
{
    for (int64_t power = 1;; power *= 10) {
        for (const int64_t step : {power, 2 * power, 5 * power}) {
            if (static_cast<double>(step) * cellSize >= distance)
                return step;
        }
    }
}

} // namespace

QColor heatColor(double value, HeatRange range)
{
    if (!std::isfinite(value))
        return colorOf(Chrome::Danger);
    if (range.low >= range.high)
        return colorOf(Color::Accent, 0);
    value = std::clamp(value, range.low, range.high);
    const double palest = std::clamp(0.0, range.low, range.high);
    const double reach = std::max(range.high - palest, palest - range.low);
    return colorOf(value < palest ? Color::Else : Color::Accent, std::abs(value - palest) / reach);
}

HeatMapView::HeatMapView()
{
    setMinimumWidth(220);
    setMouseTracking(true);
    setAccessibleName(tr("Heat map"));
}

void HeatMapView::setPicture(Picture picture)
{
    m_picture = std::move(picture);
    const HeatMap &map = m_picture.map;
    m_image = QImage(map.columns, map.rows, QImage::Format_ARGB32);
    for (int cell = 0; cell < std::ssize(map.cells); ++cell) {
        const QColor color = map.indices[cell] < 0       ? QColor(Qt::transparent)
                             : !m_picture.pixels.empty() ? QColor::fromRgb(m_picture.pixels[cell])
                                                         : overGround(heatColor(map.cells[cell], m_picture.range));
        m_image.setPixel(cell % map.columns, cell / map.columns, color.rgba());
    }
    update();
}

void HeatMapView::setMarked(QRect cells)
{
    m_marked = cells;
    update();
}

QSize HeatMapView::sliceSize() const
{
    return {static_cast<int>(m_picture.plane.columns()), static_cast<int>(m_picture.plane.rows())};
}

QRectF HeatMapView::area() const
{
    constexpr double largestCell = 36;
    // A few rows of very many columns would be too thin to see, so only there are cells not square.
    constexpr double thinnestSide = 12;
    const QRectF room = QRectF(rect()).marginsRemoved(margins);
    const QSizeF cells = sliceSize();
    const double fitting = std::min({room.width() / cells.width(), room.height() / cells.height(), largestCell});
    const double side = fitting >= 4 ? std::floor(fitting) : fitting;
    QRectF map({}, (cells * side).expandedTo({thinnestSide, thinnestSide}));
    map.moveCenter(room.center());
    return {QPointF(map.topLeft().toPoint()), map.size()};
}

QRectF HeatMapView::placeOf(QRect cells) const
{
    const QRectF map = area();
    const QSizeF cell(map.width() / sliceSize().width(), map.height() / sliceSize().height());
    return {map.left() + cells.x() * cell.width(), map.top() + cells.y() * cell.height(), cells.width() * cell.width(),
            cells.height() * cell.height()};
}

std::optional<QPoint> HeatMapView::cellAt(QPointF position, QSize grid) const
{
    if (m_image.isNull() || !area().contains(position))
        return std::nullopt;
    const QRectF map = area();
    const auto along = [](double part, int count) { return std::min(static_cast<int>(part * count), count - 1); };
    return QPoint(along((position.x() - map.left()) / map.width(), grid.width()),
                  along((position.y() - map.top()) / map.height(), grid.height()));
}

QString HeatMapView::readout() const
{
    const std::optional<QPoint> cell = m_pointer ? cellAt(*m_pointer, m_image.size()) : std::nullopt;
    const int64_t index = cell ? m_picture.map.indices[cell->y() * m_image.width() + cell->x()] : -1;
    return index < 0 ? QString() : m_picture.describe(index);
}

void HeatMapView::paintEvent(QPaintEvent *)
{
    if (m_image.isNull())
        return;
    QPainter painter(this);
    painter.drawImage(area(), m_image);
    paintGrid(painter);
    painter.setFont(sansFont(10));
    painter.setPen(colorOf(Color::MutedText));
    paintNumbers(painter);
    paintColorBar(painter);

    painter.setRenderHint(QPainter::Antialiasing);
    if (!m_marked.isEmpty()) {
        painter.setPen(QPen(colorOf(Color::Current), 2));
        painter.drawRoundedRect(placeOf(m_marked).adjusted(-1, -1, 0, 0), 2, 2);
    }
    if (const QString text = readout(); !text.isEmpty()) {
        painter.setPen(colorOf(Color::Text));
        painter.drawRect(placeOf({*cellAt(*m_pointer, sliceSize()), QSize(1, 1)}).adjusted(-0.5, -0.5, -0.5, -0.5));
        painter.setFont(monoFont(11));
        painter.drawText(QRectF(0, area().bottom() + 4, width(), margins.bottom() - 8), Qt::AlignCenter,
                         painter.fontMetrics().elidedText(text, Qt::ElideLeft, width() - 8));
    }
}

void HeatMapView::paintGrid(QPainter &painter) const
{
    const QRectF map = area();
    const QSizeF cell = placeOf({0, 0, 1, 1}).size();
    if (std::min(cell.width(), cell.height()) < 8 || !m_picture.pixels.empty())
        return;
    for (int column = 1; column <= sliceSize().width(); ++column)
        painter.fillRect(QRectF(map.left() + column * cell.width() - 1, map.top(), 1, map.height()),
                         colorOf(Color::Canvas));
    for (int row = 1; row <= sliceSize().height(); ++row)
        painter.fillRect(QRectF(map.left(), map.top() + row * cell.height() - 1, map.width(), 1),
                         colorOf(Color::Canvas));
}

void HeatMapView::paintNumbers(QPainter &painter) const
{
    const QRectF map = area();
    const QSizeF cell = placeOf({0, 0, 1, 1}).size();
    const Plane &plane = m_picture.plane;
    const double widest = painter.fontMetrics().horizontalAdvance(QString::number(plane.columns() - 1));
    for (int64_t column = 0; column < plane.columns(); column += tickStep(cell.width(), widest + 8)) {
        const double middle = placeOf({static_cast<int>(column), 0, 1, 1}).center().x();
        painter.drawText(QRectF(middle - 40, map.top() - 16, 80, 14), Qt::AlignCenter, QString::number(column));
    }
    for (int64_t row = 0; row < plane.rows(); row += tickStep(cell.height(), 13)) {
        const double middle = placeOf({0, static_cast<int>(row), 1, 1}).center().y();
        painter.drawText(QRectF(map.left() - 86, middle - 7, 80, 14), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(row * (plane.isWrapped() ? plane.columns() : 1)));
    }
}

void HeatMapView::paintColorBar(QPainter &painter) const
{
    const auto [low, high] = m_picture.range;
    const int length = qRound(std::min(std::max(area().height(), 64.0), height() - 24.0));
    const QRect bar(qRound(area().right()) + 14, qRound(area().center().y()) - length / 2, 10, length);
    for (int y = 0; y < length; ++y) {
        const double part = 1 - y / (length - 1.0);
        painter.fillRect(bar.left(), bar.top() + y, bar.width(), 1,
                         m_picture.pixels.empty() ? overGround(heatColor(std::lerp(low, high, part), m_picture.range))
                                                  : QColor::fromHsvF(0, 0, static_cast<float>(part)));
    }
    const auto label = [&](double value, double y) {
        painter.drawText(QRectF(bar.right() + 6, y - 7, 70, 14), Qt::AlignVCenter, QString::number(value, 'g', 4));
    };
    label(high, bar.top() + 4);
    label(low, bar.bottom() - 4);
    if (const double zero = low < 0 && high > 0 ? length * high / (high - low) : 0; zero > 17 && zero < length - 17)
        label(0, bar.top() + zero);
}

void HeatMapView::mousePressEvent(QMouseEvent *event)
{
    if (const std::optional<QPoint> cell = cellAt(event->position(), sliceSize()))
        Q_EMIT pointed(*cell);
}

void HeatMapView::mouseMoveEvent(QMouseEvent *event)
{
    m_pointer = event->position();
    update();
    if (event->buttons() & Qt::LeftButton)
        mousePressEvent(event);
}

void HeatMapView::mouseDoubleClickEvent(QMouseEvent *event)
{
    if (const std::optional<QPoint> cell = cellAt(event->position(), sliceSize()))
        Q_EMIT activated(*cell);
}

void HeatMapView::leaveEvent(QEvent *)
{
    m_pointer.reset();
    update();
}

} // namespace switchyard::ui
