#include "ui/code/folding_text.h"

#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/code/code_colors.h"
#include "ui/code/hanging_layout.h"

#include <QTextBlock>

namespace switchyard::ui {

FoldingText::FoldingText()
{
    auto *text = new QTextDocument(this);
    text->setDocumentLayout(new HangingLayout(text, *viewport()));
    setDocument(text);
    setKind(this, "flat");
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    // A bar that came and went would wrap the lines anew each time.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setFont(monoFont());
    document()->setDocumentMargin(4);
}

void FoldingText::setCode(std::shared_ptr<const Code> code)
{
    // Setting the text moves the cursor, and nobody must look for its line in the wrong code.
    m_code.reset();
    m_folds.clear();
    QString text;
    for (int line = 0; code && line < code->lineCount(); ++line)
        text.append(line == 0 ? "" : "\n").append(textOf(code->lines[line]));
    setPlainText(text);
    m_code = std::move(code);
    if (m_code) {
        m_folds.resize(m_code->lines.size());
        setFolds(m_code->firstFolds());
    }
}

void FoldingText::setFolds(std::vector<bool> folds)
{
    if (std::exchange(m_folds, std::move(folds)) == m_folds)
        return;
    int hiddenUntil = 0;
    int line = 0;
    for (QTextBlock block = document()->begin(); block.isValid(); block = block.next(), ++line) {
        block.setVisible(line >= hiddenUntil);
        if (line >= hiddenUntil && m_folds[line])
            hiddenUntil = m_code->index.endOfBlock(line);
    }
    document()->markContentsDirty(0, document()->characterCount());
    if (!textCursor().block().isVisible())
        setTextCursor(QTextCursor(document()->findBlockByNumber(shownFor(cursorLine()))));
    viewport()->update();
}

void FoldingText::toggleFold(int line)
{
    std::vector<bool> folds = m_folds;
    folds[line] = !folds[line] && m_code->index.canFold(line);
    setFolds(std::move(folds));
}

int FoldingText::shownFor(int line) const
{
    for (std::optional<int> outer = m_code->index.parentOf(line); outer; outer = m_code->index.parentOf(*outer))
        line = m_folds[*outer] ? *outer : line;
    return line;
}

void FoldingText::goToLine(int line)
{
    std::vector<bool> folds = m_folds;
    for (std::optional<int> outer = m_code->index.parentOf(line); outer; outer = m_code->index.parentOf(*outer))
        folds[*outer] = false;
    setFolds(std::move(folds));

    constexpr int contextLines = 2;
    const std::vector<Row> inSight = rows();
    const auto place = std::ranges::find(inSight, line, &Row::line) - inSight.begin();
    const bool isWellInSight = place >= contextLines && place + contextLines < std::ssize(inSight);
    setTextCursor(QTextCursor(document()->findBlockByNumber(line)));
    if (!isWellInSight)
        centerCursor();
}

std::vector<FoldingText::Row> FoldingText::rows() const
{
    std::vector<Row> found;
    if (!m_code)
        return found;
    double top = blockBoundingGeometry(firstVisibleBlock()).translated(contentOffset()).top();
    for (int line = shownFor(firstVisibleBlock().blockNumber());
         line < m_code->lineCount() && top < viewport()->height();
         line = m_folds[line] ? m_code->index.endOfBlock(line) : line + 1) {
        const double height = blockBoundingRect(document()->findBlockByNumber(line)).height();
        found.push_back({line, QRectF(0, top, viewport()->width(), height)});
        top += height;
    }
    return found;
}

std::vector<QRectF> FoldingText::areasOf(const Row &row, size_t begin, size_t end) const
{
    const QTextLayout &layout = *document()->findBlockByNumber(row.line).layout();
    const int first = columnOf(m_code->lines[row.line], begin);
    const int last = columnOf(m_code->lines[row.line], end);
    std::vector<QRectF> areas;
    for (int index = layout.lineForTextPosition(first).lineNumber(); index < layout.lineCount(); ++index) {
        const QTextLine text = layout.lineAt(index);
        const int stop = text.textStart() + text.textLength();
        areas.emplace_back(QPointF(text.cursorToX(std::max(first, text.textStart())), row.rect.top() + text.y()),
                           QPointF(text.cursorToX(std::min(last, stop)), row.rect.top() + text.rect().bottom()));
        if (last <= stop)
            break;
    }
    return areas;
}

QRectF FoldingText::roomAfter(const Row &row) const
{
    const QTextLayout &layout = *document()->findBlockByNumber(row.line).layout();
    QRectF room = layout.lineAt(layout.lineCount() - 1).naturalTextRect().translated(0, row.rect.top());
    room.setLeft(room.right());
    room.setRight(row.rect.right());
    return room;
}

double FoldingText::characterWidth() const
{
    return QFontMetricsF(font()).horizontalAdvance(' ');
}

/// A QSyntaxHighlighter would colour every line before the first is shown.
void FoldingText::colorRows()
{
    const int theme = static_cast<int>(currentTheme());
    for (const Row &row : rows()) {
        QTextBlock block = document()->findBlockByNumber(row.line);
        if (block.userState() == theme)
            continue;
        block.setUserState(theme);
        block.layout()->setFormats(colorsOf(m_code->lines[row.line]));
        document()->markContentsDirty(block.position(), block.length() - 1);
    }
}

void FoldingText::paintEvent(QPaintEvent *event)
{
    colorRows();
    QPlainTextEdit::paintEvent(event);
}

} // namespace switchyard::ui
