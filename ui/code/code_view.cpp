#include "ui/code/code_view.h"

#include "core/ops/sizes/value_sizes.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/code/code_colors.h"
#include "ui/code/code_margin.h"
#include "ui/code/find_field.h"

#include <QKeyEvent>
#include <QPainter>
#include <QTextBlock>
#include <QToolTip>

namespace switchyard::ui {
namespace {

/// Writes chips and comments one after another in the room at the end of a line.
class LineEnd {
public:
    LineEnd(QPainter &painter, const QRectF &room)
        : m_painter(painter), m_metrics(painter.font()), m_room(room.adjusted(gap, -0.5, -2, 0.5))
    {
    }

    /// How many characters the next chip may have.
    size_t room() const
    {
        return static_cast<size_t>(std::max(0.0, (m_room.width() - 2 * inset) / m_metrics.horizontalAdvance(' ')));
    }

    void addChip(const QString &whole, Color color)
    {
        const QString text = fitted(whole, Qt::ElideRight);
        if (text.isEmpty())
            return;
        const QRectF chip(m_room.topLeft(), QSizeF(m_metrics.horizontalAdvance(text) + 2 * inset, m_room.height()));
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(colorOf(color, 0.13));
        m_painter.drawRoundedRect(chip, 4, 4);
        m_painter.setPen(colorOf(color));
        m_painter.drawText(chip, Qt::AlignCenter, text);
        m_room.setLeft(chip.right() + gap);
    }

    /// A type that is cut keeps its shape.
    void addComment(const QString &comment)
    {
        m_painter.setPen(colorOf(Color::Edge));
        m_painter.drawText(m_room.adjusted(inset, 0, 0, 0), Qt::AlignVCenter, fitted("# " + comment, Qt::ElideMiddle));
    }

private:
    static constexpr double gap = 7;
    static constexpr double inset = 5;

    QString fitted(const QString &text, Qt::TextElideMode mode) const
    {
        constexpr qsizetype shortestWorthCutting = 8;
        const auto most = static_cast<qsizetype>(room());
        if (text.size() <= most)
            return text;
        if (most < shortestWorthCutting)
            return {};
        return mode == Qt::ElideRight ? text.left(most - 1) + "…" : text.left(2) + "…" + text.right(most - 3);
    }

    QPainter &m_painter;
    QFontMetricsF m_metrics;
    QRectF m_room;
};

} // namespace

CodeView::CodeView() : m_margin(new CodeMargin(*this)), m_find(new FindField(*this))
{
    setObjectName("code");
    connect(this, &QPlainTextEdit::updateRequest, m_margin, qOverload<>(&QWidget::update));
}

void CodeView::showCode(std::shared_ptr<const Code> code)
{
    m_selectedNodes.clear();
    m_selectedLines.clear();
    m_run = {};
    m_breakpoints.clear();
    setCode(std::move(code));
    placeMargin();
    Q_EMIT codeChanged();
}

void CodeView::setSelection(const std::vector<NodeId> &nodes, int regionIndex)
{
    m_selectedNodes = {nodes.begin(), nodes.end()};
    m_selectedLines.clear();
    for (const NodeId node : nodes) {
        if (const std::optional<int> line = code() ? code()->index.lineOf(node, regionIndex) : std::nullopt)
            m_selectedLines.insert(*line);
    }
    update();
    viewport()->update();
}

void CodeView::setRunMarks(RunMarks marks)
{
    m_run = std::move(marks);
    update();
    viewport()->update();
}

void CodeView::setBreakpointMarks(std::map<int, BreakpointMark> marks)
{
    m_breakpoints = std::move(marks);
    update();
    viewport()->update();
}

std::optional<int> CodeView::markedLine() const
{
    return m_run.currentLine ? std::optional(shownFor(*m_run.currentLine)) : std::nullopt;
}

QColor CodeView::backgroundOf(int line) const
{
    if (line == markedLine())
        return colorOf(m_run.hasFailed ? Chrome::DangerFill : Chrome::CurrentRow);
    const auto selected = m_selectedLines.lower_bound(line);
    const int end = folds()[line] ? code()->index.endOfBlock(line) : line + 1;
    return selected != m_selectedLines.end() && *selected < end ? colorOf(Chrome::Selected) : colorOf(Color::Canvas);
}

void CodeView::beginFinding()
{
    m_find->open();
}

void CodeView::paintBehind(QPainter &painter, const Row &row) const
{
    const listing::Line &line = code()->lines[row.line];
    painter.fillRect(row.rect, backgroundOf(row.line));
    const double indent = listing::Line::indentWidth * characterWidth();
    for (int level = 1; level < line.depth; ++level)
        painter.fillRect(
            QRectF(qRound(document()->documentMargin() + level * indent), row.rect.top(), 1, row.rect.height()),
            colorOf(Color::Divider, 0.7));

    painter.setPen(Qt::NoPen);
    for (const listing::Mention &mention : line.mentions) {
        const Node *node = mention.value.node;
        const bool isCurrent = node == m_run.currentNode && row.line == m_run.currentLine;
        // The line's own colour says all there is to say of the expression that fills it.
        if (isCurrent ? node == line.step
                      : !m_selectedNodes.contains(node->id) || (node == line.step && !mention.isVariable))
            continue;
        painter.setBrush(isCurrent ? colorOf(Color::Current, currentTheme() == Theme::Dark ? 0.16 : 0.4)
                                   : colorOf(Color::Accent, 0.16));
        for (const QRectF &area : areasOf(row, mention.begin, mention.end))
            painter.drawRoundedRect(area.adjusted(-1, -1, 1, 1), 3, 3);
    }
}

void CodeView::paintAfter(QPainter &painter, const Row &row) const
{
    constexpr size_t longestNote = 72;
    const listing::Line &line = code()->lines[row.line];
    const bool isFolded = folds()[row.line];
    LineEnd end(painter, roomAfter(row));
    if (isFolded)
        end.addChip("…", Color::MutedText);
    const LineNote note =
        m_run.noteOn ? m_run.noteOn(row.line, std::clamp<size_t>(end.room(), 1, longestNote), isFolded) : LineNote();
    end.addChip(toQt(note.text), note.hasNaN ? Color::Fault : Color::Accent);
    if (const auto breakpoint = m_breakpoints.find(row.line); breakpoint != m_breakpoints.end())
        end.addChip(breakpoint->second.condition, breakpoint->second.isEnabled ? Color::Fault : Color::Edge);
    if (note.text.empty() && !line.comment.empty() && !hasFault(line))
        end.addComment(toQt(line.comment));
    if (m_run.isSkipped && m_run.isSkipped(row.line) && backgroundOf(row.line) == colorOf(Color::Canvas))
        painter.fillRect(row.rect, colorOf(Color::Canvas, 0.62));
}

void CodeView::paintEvent(QPaintEvent *event)
{
    const auto paintRows = [this](void (CodeView::*paint)(QPainter &, const Row &) const) {
        QPainter painter(viewport());
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setFont(monoFont(font().pixelSize() - 1));
        for (const Row &row : rows())
            (this->*paint)(painter, row);
    };
    QPainter(viewport()).fillRect(viewport()->rect(), colorOf(Color::Canvas));
    paintRows(&CodeView::paintBehind);
    FoldingText::paintEvent(event);
    paintRows(&CodeView::paintAfter);
}

void CodeView::placeMargin()
{
    const int width = m_margin->sizeHint().width();
    setViewportMargins(width, 0, 0, 0);
    m_margin->setGeometry(0, 0, width, height());
}

void CodeView::resizeEvent(QResizeEvent *event)
{
    FoldingText::resizeEvent(event);
    m_margin->resize(m_margin->width(), height());
}

std::optional<CodeView::Spot> CodeView::spotAt(QPointF position) const
{
    for (const Row &row : rows()) {
        if (position.y() < row.rect.top() || position.y() >= row.rect.bottom())
            continue;
        Spot spot = {.line = row.line, .isPastEnd = roomAfter(row).contains(position)};
        for (const listing::Mention &mention : code()->lines[row.line].mentions) {
            for (const QRectF &area : areasOf(row, mention.begin, mention.end))
                spot.mention = area.adjusted(0, -2, 0, 2).contains(position) ? &mention : spot.mention;
        }
        return spot;
    }
    return std::nullopt;
}

CodeView::Spot CodeView::spotAtCursor() const
{
    const auto byte = byteAt(code()->lines[cursorLine()], textCursor().positionInBlock());
    return {cursorLine(), byte ? code()->mentionAt(cursorLine(), *byte) : nullptr};
}

/// A variable that the line only reads does not take the selection away from the line.
void CodeView::pick(const Spot &spot, bool isPassing)
{
    const listing::Line &line = code()->lines[spot.line];
    const auto isGivenHere = [&](Value value) {
        return std::ranges::count(line.assigned, value, &listing::Variable::value) > 0;
    };
    if (spot.mention && (!spot.mention->isVariable || isGivenHere(spot.mention->value))) {
        Q_EMIT picked(spot.mention->value.node->id, -1, isPassing);
    } else if (const Node *node = code()->nodeOf(spot.line)) {
        const bool isBranch = !line.step && line.opensBlock() && line.region->owner == node;
        Q_EMIT picked(node->id, isBranch ? line.region->index() : -1, isPassing);
    }
    // A weight or a copied value may have its own line elsewhere.
    m_selectedLines = {spot.line};
}

void CodeView::goToDefinition(const Spot &spot)
{
    const Node *node = spot.mention ? spot.mention->value.node : nullptr;
    if (const std::optional<int> line = node ? code()->index.lineOf(node->id) : std::nullopt) {
        goToLine(*line);
        Q_EMIT picked(node->id, -1, false);
    }
}

void CodeView::requestMenu(const Spot &spot, QPoint position)
{
    if (!textCursor().hasSelection())
        setTextCursor(cursorForPosition(position));
    if (spot.mention)
        Q_EMIT picked(spot.mention->value.node->id, -1, false);
    else
        pick(spot, false);
    Q_EMIT menuRequested(spot.line, spot.mention ? spot.mention->value : Value(), viewport()->mapToGlobal(position));
}

void CodeView::mouseReleaseEvent(QMouseEvent *event)
{
    FoldingText::mouseReleaseEvent(event);
    const std::optional<Spot> spot = spotAt(event->position());
    if (!spot || event->button() != Qt::LeftButton || textCursor().hasSelection())
        return;
    if (folds()[spot->line] && spot->isPastEnd)
        toggleFold(spot->line);
    else if (event->modifiers() & Qt::ControlModifier)
        goToDefinition(*spot);
    else
        pick(*spot, false);
}

void CodeView::contextMenuEvent(QContextMenuEvent *event)
{
    if (code() && event->reason() == QContextMenuEvent::Keyboard)
        requestMenu(spotAtCursor(), cursorRect().center());
    else if (const std::optional<Spot> spot = spotAt(event->pos()))
        requestMenu(*spot, event->pos());
}

/// Some of these keys are the window's too, and mean the same for a picture.
std::function<void()> CodeView::commandFor(const QKeyEvent &event)
{
    const auto resizeFont = [this](int step) {
        setFont(monoFont(std::clamp(font().pixelSize() + step, 8, 28)));
        placeMargin();
    };
    const QKeyCombination keys = event.keyCombination();
    if (!code())
        return {};
    if (event.matches(QKeySequence::Copy))
        return [this] { copy(); };
    if (event.matches(QKeySequence::ZoomIn) || keys == (Qt::CTRL | Qt::Key_Equal))
        return [=] { resizeFont(1); };
    if (event.matches(QKeySequence::ZoomOut))
        return [=] { resizeFont(-1); };
    if (keys == (Qt::CTRL | Qt::SHIFT | Qt::Key_F))
        return [this] { beginFinding(); };
    if (keys == QKeyCombination(Qt::Key_F9))
        return [this] { Q_EMIT breakpointToggled(cursorLine()); };
    if (keys == (Qt::SHIFT | Qt::Key_F9))
        return [this] { Q_EMIT conditionRequested(cursorLine()); };
    if (keys == QKeyCombination(Qt::Key_F12))
        return [this] { goToDefinition(spotAtCursor()); };
    if (keys == (Qt::SHIFT | Qt::Key_F10))
        return [this] { requestMenu(spotAtCursor(), cursorRect().center()); };
    if (keys == QKeyCombination(Qt::Key_Space) || keys == QKeyCombination(Qt::Key_Return))
        return [this] { toggleFold(cursorLine()); };
    return {};
}

bool CodeView::event(QEvent *event)
{
    if (event->type() != QEvent::ShortcutOverride || m_find->hasFocus()
        || !commandFor(*static_cast<QKeyEvent *>(event)))
        return FoldingText::event(event);
    event->accept();
    return true;
}

void CodeView::keyPressEvent(QKeyEvent *event)
{
    // What the field ignores comes here.
    if (m_find->hasFocus())
        return;
    if (const std::function<void()> command = commandFor(*event))
        return command();
    const int line = cursorLine();
    FoldingText::keyPressEvent(event);
    if (code() && cursorLine() != line && !textCursor().hasSelection())
        pick({cursorLine()}, true);
}

bool CodeView::viewportEvent(QEvent *event)
{
    if (event->type() != QEvent::ToolTip)
        return FoldingText::viewportEvent(event);
    const auto *help = static_cast<QHelpEvent *>(event);
    QStringList lines;
    if (const std::optional<Spot> spot = spotAt(help->pos()); spot && spot->mention) {
        const Value value = spot->mention->value;
        lines << toQt(value.name() + ": " + typeTextOf(value));
        if (m_run.describe)
            lines << toQt(m_run.describe(value));
        Q_EMIT explaining(*value.node, lines);
    } else if (spot && spot->isPastEnd) {
        // What stands there may have been cut.
        lines << toQt(code()->lines[spot->line].comment);
        if (m_run.noteOn)
            lines << toQt(m_run.noteOn(spot->line, 3 * roomInToolTip, folds()[spot->line]).text);
        if (m_breakpoints.contains(spot->line))
            lines << m_breakpoints.at(spot->line).condition;
        lines.removeAll(QString());
    }
    QToolTip::showText(help->globalPos(), plainToolTip(lines.join('\n')), viewport());
    return true;
}

} // namespace switchyard::ui
