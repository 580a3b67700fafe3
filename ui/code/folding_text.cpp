#include "ui/code/folding_text.h"

#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/code/code_colors.h"

#include <QScrollBar>
#include <QTextBlock>

namespace switchyard::ui {

FoldingText::FoldingText()
{
    setKind(this, "flat");
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setLineWrapMode(NoWrap);
    setFont(monoFont());
    document()->setDocumentMargin(6);
}

void FoldingText::setCode(std::shared_ptr<const Code> code)
{
    // Setting the text moves the cursor, and nobody must look for its line in the wrong code.
    m_code.reset();
    m_folds.clear();
    setPlainText(code ? QString::fromStdString(code->text()) : QString());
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
        const QTextBlock block = document()->findBlockByNumber(line);
        // The last block's height includes the margin below it.
        const double height =
            blockBoundingRect(block).height() - (block.next().isValid() ? 0 : document()->documentMargin());
        found.push_back({line, QRectF(0, top, viewport()->width(), height)});
        top += height;
    }
    return found;
}

double FoldingText::xOf(int line, size_t byte) const
{
    const QTextBlock block = document()->findBlockByNumber(line);
    blockBoundingRect(block); // This lays the block out.
    const QTextLine text = block.layout()->lineAt(0);
    return contentOffset().x() + (text.isValid() ? text.cursorToX(columnOf(m_code->lines[line], byte)) : 0);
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
