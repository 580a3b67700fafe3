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

// In characters. A note gets the room that its line leaves, and covers the end of a line that leaves too little.
constexpr int shortestNote = 14;
constexpr int shortestCurrentNote = 36;
constexpr int longestNote = 64;

/// Gives where the next chip may begin.
double paintChip(QPainter &painter, const QRectF &rect, const QString &text, Color color)
{
    painter.setPen(Qt::NoPen);
    painter.setBrush(colorOf(color, 0.13));
    painter.drawRoundedRect(rect, 4, 4);
    painter.setPen(colorOf(color));
    painter.drawText(rect, Qt::AlignCenter, text);
    return rect.right() + 6;
}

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
        painter.fillRect(QRectF(qRound(xOf(row.line, 0) - level * indent), row.rect.top(), 1, row.rect.height()),
                         colorOf(Color::Divider, 0.7));

    painter.setPen(Qt::NoPen);
    for (const listing::Mention &mention : line.mentions) {
        const Node *node = mention.value.node;
        const bool isCurrent = node == m_run.currentNode && row.line == m_run.currentLine;
        // The line's own colour says all there is to say of the expression that fills it.
        if (isCurrent ? node == line.step
                      : !m_selectedNodes.contains(node->id) || (node == line.step && !mention.isVariable))
            continue;
        painter.setBrush(isCurrent ? colorOf(Color::Current, 0.4) : colorOf(Color::Accent, 0.16));
        painter.drawRoundedRect(QRectF(QPointF(xOf(row.line, mention.begin) - 1, row.rect.top()),
                                       QPointF(xOf(row.line, mention.end) + 1, row.rect.bottom())),
                                3, 3);
    }
}

void CodeView::paintAfter(QPainter &painter, const Row &row) const
{
    const listing::Line &line = code()->lines[row.line];
    const bool isFolded = folds()[row.line];
    const QFontMetricsF metrics(painter.font());
    const auto chipAt = [&](double x, const QString &text) {
        return QRectF(x, row.rect.top() + 0.5, metrics.horizontalAdvance(text) + 10, row.rect.height() - 1);
    };
    double x = xOf(row.line, line.code.size()) + 4;
    if (isFolded)
        x = paintChip(painter, chipAt(x, "…"), "…", Color::MutedText);
    if (m_run.isSkipped && m_run.isSkipped(row.line))
        painter.fillRect(row.rect, colorOf(Color::Canvas, 0.62));

    const auto breakpoint = m_breakpoints.find(row.line);
    const QString condition = breakpoint == m_breakpoints.end() ? QString() : breakpoint->second.condition;
    const double conditionWidth = condition.isEmpty() ? 0 : chipAt(0, condition).width() + 6;
    const int spare = static_cast<int>((row.rect.right() - x - conditionWidth - 26) / metrics.horizontalAdvance(' '));
    const int room = std::clamp(spare, row.line == markedLine() ? shortestCurrentNote : shortestNote, longestNote);
    const LineNote note = m_run.noteOn ? m_run.noteOn(row.line, room, isFolded) : LineNote();
    if (note.text.empty() && condition.isEmpty())
        return;

    // These take the place of the comment.
    const QString value = toQt(note.text);
    x = std::min(x + 8, row.rect.right() - conditionWidth - (value.isEmpty() ? 0 : chipAt(0, value).width()) - 4);
    painter.fillRect(QRectF(QPointF(x - 6, row.rect.top()), row.rect.bottomRight()), backgroundOf(row.line));
    if (!value.isEmpty())
        x = paintChip(painter, chipAt(x, value), value, note.hasNaN ? Color::Fault : Color::Accent);
    if (!condition.isEmpty())
        paintChip(painter, chipAt(x, condition), condition, breakpoint->second.isEnabled ? Color::Fault : Color::Edge);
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
        // A cursor goes to the nearest gap, and the character under the pointer is wanted.
        const QPoint before(qRound(position.x() - characterWidth() / 2), qRound(row.rect.center().y()));
        const auto byte = byteAt(code()->lines[row.line], cursorForPosition(before).positionInBlock());
        return Spot{row.line, byte ? code()->mentionAt(row.line, *byte) : nullptr};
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
    const double end = xOf(spot->line, code()->lines[spot->line].code.size());
    if (folds()[spot->line] && event->position().x() > end && event->position().x() < end + 3 * characterWidth())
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
    }
    QToolTip::showText(help->globalPos(), plainToolTip(lines.join('\n')), viewport());
    return true;
}

} // namespace switchyard::ui
