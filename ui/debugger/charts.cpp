#include "ui/debugger/charts.h"

#include "ui/base/qt_text.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace switchyard::ui {
namespace {

constexpr double handleRadius = 7;

void paintHandle(QPainter &painter, QPointF center, double radius)
{
    painter.setPen(QPen(colorOf(Color::Canvas), 1.5));
    painter.setBrush(colorOf(Color::Current));
    painter.drawEllipse(center, radius, radius);
}

} // namespace

Plot::Plot()
{
    setMinimumWidth(160);
    setAccessibleName(tr("Plot"));
}

void Plot::setSeries(const QString &title, std::vector<Sample> samples)
{
    m_title = title;
    m_samples = std::move(samples);
    m_low = std::numeric_limits<double>::infinity();
    m_high = -m_low;
    for (const Sample &sample : m_samples) {
        if (const double value = sample.value.value_or(NAN); std::isfinite(value)) {
            m_low = std::min(m_low, value);
            m_high = std::max(m_high, value);
        }
        if (sample.spread) {
            m_low = std::min(m_low, sample.spread->minimum);
            m_high = std::max(m_high, sample.spread->maximum);
        }
    }
    if (m_low > m_high)
        m_low = m_high = 0;
    if (m_low > 0 && m_low < m_high / 3)
        m_low = 0;
    if (m_low == m_high) {
        const double reach = std::max(1.0, std::abs(m_low) / 2);
        m_high += reach;
        m_low -= reach;
    }
    update();
}

void Plot::setCurrent(int index)
{
    m_current = index;
    update();
}

QRectF Plot::area() const
{
    return QRectF(rect()).adjusted(72, 32, -30, -24);
}

double Plot::heightOf(double value) const
{
    const double up = std::isnan(value) ? 0 : std::clamp((value / 2 - m_low / 2) / (m_high / 2 - m_low / 2), 0.0, 1.0);
    return area().bottom() - up * area().height();
}

QPointF Plot::pointOf(size_t index) const
{
    const double along =
        m_samples.size() > 1 ? static_cast<double>(index) / static_cast<double>(m_samples.size() - 1) : 0.5;
    const QRectF room = area();
    return {room.left() + along * room.width(), heightOf(m_samples[index].value.value_or(NAN))};
}

void Plot::paintEvent(QPaintEvent *)
{
    if (m_samples.empty())
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(colorOf(Color::MutedText));
    painter.setFont(sansFont(11, QFont::DemiBold));
    painter.drawText(16, 17, painter.fontMetrics().elidedText(m_title, Qt::ElideLeft, width() - 28));

    const QRectF room = area();
    painter.setFont(sansFont(10));
    for (const double part : {0.0, 0.5, 1.0}) {
        const double y = std::round(room.bottom() - part * room.height());
        painter.fillRect(QRectF(room.left() - 8, y, room.width() + 16, 1), colorOf(Color::Divider, 0.5));
        painter.drawText(QRectF(0, y - 8, room.left() - 14, 16), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(m_low * (1 - part) + m_high * part, 'g', 4));
    }
    for (const size_t index : {size_t{0}, m_samples.size() - 1})
        painter.drawText(QRectF(pointOf(index).x() - 40, room.bottom() + 6, 80, 14), Qt::AlignCenter,
                         QString::number(m_samples[index].iteration));

    paintBand(painter, &Spread::minimum, &Spread::maximum, 0.12);
    paintBand(painter, &Spread::lowerQuartile, &Spread::upperQuartile, 0.22);
    paintLine(painter);
    if (m_current >= 0 && m_current < std::ssize(m_samples) && m_samples[m_current].value)
        paintHandle(painter, pointOf(m_current), 6);
}

void Plot::paintBand(QPainter &painter, double Spread::*low, double Spread::*high, double opacity) const
{
    painter.setPen(Qt::NoPen);
    painter.setBrush(colorOf(Color::Accent, opacity));
    QPolygonF outline;
    for (size_t index = 0; index <= m_samples.size(); ++index) {
        if (index < m_samples.size() && m_samples[index].spread) {
            const Spread &spread = *m_samples[index].spread;
            outline.append({pointOf(index).x(), heightOf(spread.*high)});
            outline.prepend({pointOf(index).x(), heightOf(spread.*low)});
            continue;
        }
        // A sample with no neighbour would have a band of no width.
        if (outline.size() == 2)
            painter.drawRect(QRectF(outline[1], outline[0]).adjusted(-3, 0, 3, 0));
        else
            painter.drawPolygon(outline);
        outline.clear();
    }
}

void Plot::paintLine(QPainter &painter) const
{
    const bool sparse = static_cast<double>(m_samples.size()) * 10 < area().width();
    std::optional<QPointF> last;
    painter.setBrush(colorOf(Color::Accent));
    for (size_t index = 0; index < m_samples.size(); ++index) {
        const std::optional<double> value = m_samples[index].value;
        const QPointF point = pointOf(index);
        if (value && std::isfinite(*value)) {
            painter.setPen(QPen(colorOf(Color::Accent), sparse ? 1.6 : 1, Qt::SolidLine, Qt::RoundCap));
            painter.drawLine(last.value_or(point), point);
            if (sparse)
                painter.drawEllipse(point, 2.2, 2.2);
            last = point;
            continue;
        }
        last.reset();
        if (value) {
            painter.setPen(QPen(colorOf(Chrome::Danger), sparse ? 1.6 : 1, Qt::SolidLine, Qt::RoundCap));
            painter.drawLine(point + QPointF(-3.5, -3.5), point + QPointF(3.5, 3.5));
            painter.drawLine(point + QPointF(-3.5, 3.5), point + QPointF(3.5, -3.5));
        }
    }
}

void Plot::mousePressEvent(QMouseEvent *event)
{
    const double along = std::clamp((event->position().x() - area().left()) / area().width(), 0.0, 1.0);
    if (!m_samples.empty())
        Q_EMIT chosen(qRound(along * static_cast<double>(m_samples.size() - 1)));
}

TimelineBar::TimelineBar()
{
    setFixedHeight(34);
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::PointingHandCursor);
    setAccessibleName(tr("Timeline"));
}

void TimelineBar::setRun(int64_t length, std::vector<Span> spans, std::vector<Span> marks)
{
    m_length = length;
    m_spans = std::move(spans);
    m_marks = std::move(marks);
    update();
}

void TimelineBar::setPosition(int64_t step)
{
    m_position = step;
    update();
}

double TimelineBar::xOf(int64_t step) const
{
    const double part = static_cast<double>(step) / static_cast<double>(std::max<int64_t>(m_length, 1));
    return handleRadius + 1 + std::min(part, 1.0) * (width() - 2 * handleRadius - 2);
}

int64_t TimelineBar::stepAt(double x) const
{
    const double part = (x - handleRadius - 1) / (width() - 2 * handleRadius - 2);
    return std::llround(std::clamp(part, 0.0, 1.0) * static_cast<double>(m_length));
}

void TimelineBar::paintSpans(QPainter &painter) const
{
    const double middle = height() / 2.0;
    painter.fillRect(QRectF(QPointF(xOf(0), middle - 1), QPointF(xOf(m_length), middle + 1)),
                     colorOf(Color::Edge, 0.6));
    double painted = -1;
    for (const Span &span : m_spans) {
        QRectF bar(QPointF(xOf(span.begin), middle - 4), QPointF(xOf(span.end), middle + 4));
        painter.setBrush(colorOf(span.color));
        if (bar.width() > 7) {
            painter.fillRect(bar, colorOf(Chrome::Panel));
            painter.drawRoundedRect(bar.adjusted(1.5, 0, -1.5, 0), 3, 3);
        } else if (std::ceil(bar.right()) > painted) {
            painted = std::ceil(bar.right());
            painter.drawRect(QRectF(QPointF(std::floor(bar.left()), bar.top()), QPointF(painted, bar.bottom())));
        }
    }
}

void TimelineBar::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    paintSpans(painter);
    // The past is a little muted, and the future more.
    const double now = xOf(m_held.value_or(m_position));
    QColor veil = colorOf(Chrome::Panel);
    veil.setAlphaF(0.35F);
    painter.fillRect(rect(), veil);
    veil.setAlphaF(0.66F);
    painter.fillRect(QRectF(now, 0, width(), height()), veil);

    for (const Span &mark : m_marks) {
        painter.setBrush(colorOf(mark.color));
        const QPointF tip(xOf(mark.begin), height() / 2.0 - 7);
        painter.drawPolygon(QPolygonF({tip, tip + QPointF(-4, -6), tip + QPointF(4, -6)}));
    }
    paintHandle(painter, {now, height() / 2.0}, handleRadius);
}

bool TimelineBar::event(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QString text;
    for (const Span &span : m_spans) {
        if (xOf(span.begin) <= help->x() && help->x() < xOf(span.end))
            text = span.toolTip;
    }
    for (const Span &mark : m_marks) {
        if (std::abs(xOf(mark.begin) - help->x()) < 5)
            text = mark.toolTip;
    }
    QToolTip::showText(help->globalPos(), plainToolTip(text), this);
    return true;
}

void TimelineBar::mousePressEvent(QMouseEvent *event)
{
    const int64_t step = stepAt(event->position().x());
    if (std::exchange(m_held, step) != step)
        Q_EMIT scrubbed(step);
    update();
}

void TimelineBar::mouseReleaseEvent(QMouseEvent *)
{
    m_position = std::exchange(m_held, std::nullopt).value_or(m_position);
}

void TimelineBar::keyPressEvent(QKeyEvent *event)
{
    const std::pair<Qt::Key, int64_t> goals[] = {
        {Qt::Key_Left, m_position - 1}, {Qt::Key_Right, m_position + 1}, {Qt::Key_Home, 0}, {Qt::Key_End, m_length}};
    for (const auto &[key, step] : goals) {
        if (event->key() == key)
            return Q_EMIT scrubbed(std::clamp<int64_t>(step, 0, m_length));
    }
    event->ignore();
}

} // namespace switchyard::ui
