#include "ui/code/code_margin.h"

#include "ui/base/theme.h"
#include "ui/code/code_view.h"
#include "ui/code/hanging_layout.h"

#include <QMouseEvent>
#include <QPainter>

namespace switchyard::ui {
namespace {

constexpr int marksWidth = 20;
constexpr int handlesWidth = 16;
constexpr double dotRadius = 4.5;

void paintArrow(QPainter &painter, QPointF center, Color color)
{
    painter.setPen(QPen(colorOf(Color::Canvas), 1));
    painter.setBrush(colorOf(color));
    painter.drawPolygon(QPolygonF({{-3, -5.5}, {6.5, 0}, {-3, 5.5}}).translated(center));
}

void paintHandle(QPainter &painter, QPointF center, bool isFolded)
{
    painter.setPen(QPen(colorOf(Color::MutedText), 1.3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    const QPolygonF sign =
        isFolded ? QPolygonF({{-1.5, -3}, {1.5, 0}, {-1.5, 3}}) : QPolygonF({{-3, -1.5}, {0, 1.5}, {3, -1.5}});
    painter.drawPolyline(sign.translated(center));
}

} // namespace

CodeMargin::CodeMargin(CodeView &view) : QWidget(&view), m_view(view)
{
    setObjectName("codeMargin");
    setMouseTracking(true);
    setToolTip(CodeView::tr("Click for a breakpoint (F9), and right-click for its condition (Shift+F9)"));
}

QSize CodeMargin::sizeHint() const
{
    const auto digits = static_cast<double>(QString::number(std::max(m_view.blockCount(), 10)).size());
    return {marksWidth + qRound(digits * m_view.characterWidth()) + handlesWidth, 0};
}

std::optional<int> CodeMargin::lineAt(double y) const
{
    for (const CodeView::Row &row : m_view.rows()) {
        if (row.rect.top() <= y && y < row.rect.bottom())
            return row.line;
    }
    return std::nullopt;
}

bool CodeMargin::isOnHandles(double x) const
{
    return x >= width() - handlesWidth;
}

/// A folded line has a ring for the breakpoints that it hides.
void CodeMargin::paintBreakpoint(QPainter &painter, int line, QPointF center) const
{
    const std::map<int, BreakpointMark> &marks = m_view.breakpointMarks();
    const auto next = marks.lower_bound(line);
    const int end = m_view.folds()[line] ? m_view.code()->index.endOfBlock(line) : line + 1;
    painter.setPen(Qt::NoPen);
    if (next == marks.end() || next->first >= end) {
        painter.setBrush(colorOf(Color::Fault, line == m_hovered ? 0.3 : 0));
        return painter.drawEllipse(center, dotRadius, dotRadius);
    }
    painter.setBrush(colorOf(next->second.isEnabled ? Color::Fault : Color::Edge));
    painter.drawEllipse(center, dotRadius, dotRadius);
    painter.setBrush(colorOf(Color::Canvas));
    if (next->first != line)
        painter.drawEllipse(center, dotRadius - 1.5, dotRadius - 1.5);
    else if (!next->second.condition.isEmpty())
        painter.drawRects(
            {QRectF(center + QPointF(-2.5, -2), QSizeF(5, 1.3)), QRectF(center + QPointF(-2.5, 0.7), QSizeF(5, 1.3))});
}

void CodeMargin::paintEvent(QPaintEvent *)
{
    QPainter painter(this);
    painter.fillRect(rect(), colorOf(Color::Canvas));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(monoFont(m_view.font().pixelSize() - 1));
    for (const CodeView::Row &whole : m_view.rows()) {
        const int line = whole.line;
        // A wrapped line has its marks beside its first piece.
        const QRectF row(0, whole.rect.top(), width(), m_view.roomAfter(whole).height() + 2 * HangingLayout::padding);
        const bool isCurrent = line == m_view.markedLine();
        painter.fillRect(QRectF(row.topLeft(), QSizeF(width(), whole.rect.height())), m_view.backgroundOf(line));
        painter.setPen(isCurrent ? colorOf(Color::Text) : colorOf(Color::Edge, 0.8));
        painter.drawText(row.adjusted(0, 0, -handlesWidth, 0), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(line + 1));
        if (m_view.code()->index.canFold(line))
            paintHandle(painter, {width() - handlesWidth / 2.0 + 1, row.center().y()}, m_view.folds()[line]);
        paintBreakpoint(painter, line, {marksWidth / 2.0 - 2, row.center().y()});
        if (isCurrent)
            paintArrow(painter, {marksWidth / 2.0 + 3, row.center().y()},
                       m_view.runMarks().hasFailed ? Color::Fault : Color::Current);
    }
}

void CodeMargin::mousePressEvent(QMouseEvent *event)
{
    const std::optional<int> line = lineAt(event->position().y());
    if (!line || event->button() != Qt::LeftButton)
        return event->ignore();
    if (isOnHandles(event->position().x()) && m_view.code()->index.canFold(*line))
        m_view.toggleFold(*line);
    else
        Q_EMIT m_view.breakpointToggled(*line);
    update();
}

void CodeMargin::mouseMoveEvent(QMouseEvent *event)
{
    const std::optional<int> line = isOnHandles(event->position().x()) ? std::nullopt : lineAt(event->position().y());
    m_hovered = line && m_view.code()->lines[*line].step ? line : std::nullopt;
    update();
}

void CodeMargin::leaveEvent(QEvent *)
{
    m_hovered.reset();
    update();
}

void CodeMargin::contextMenuEvent(QContextMenuEvent *event)
{
    if (const std::optional<int> line = lineAt(event->pos().y()))
        Q_EMIT m_view.conditionRequested(*line);
}

} // namespace switchyard::ui
