#include "ui/code/hanging_layout.h"

#include <QTextBlock>
#include <QTimer>

#include <cmath>

namespace switchyard::ui {

HangingLayout::HangingLayout(QTextDocument *document, const QWidget &viewport)
    : QPlainTextDocumentLayout(document), m_viewport(viewport)
{
}

QRectF HangingLayout::blockBoundingRect(const QTextBlock &block) const
{
    if (!block.isValid() || !block.isVisible())
        return {};
    // Qt lays some blocks out by itself. Those lack the padding.
    if (block.layout()->lineCount() == 0 || block.layout()->lineAt(0).y() != padding)
        const_cast<HangingLayout *>(this)->layOut(block);
    const QTextLayout &layout = *block.layout();
    return {0, 0, 1.0 * m_viewport.width(), std::ceil(layout.lineAt(layout.lineCount() - 1).rect().bottom()) + padding};
}

void HangingLayout::layOut(QTextBlock block)
{
    constexpr int hangingCharacters = 6;
    constexpr int narrowestCharacters = 12;
    const QString text = block.text();
    const double character = QFontMetricsF(document()->defaultFont()).horizontalAdvance(' ');
    const double margin = document()->documentMargin();
    const double width = m_viewport.width() - 2 * margin;
    const auto indent = std::ranges::find_if(text, [](QChar sign) { return sign != ' '; }) - text.begin();
    const double hanging = std::min(static_cast<double>(indent + hangingCharacters) * character, width / 2);

    QTextLayout &layout = *block.layout();
    layout.setTextOption(document()->defaultTextOption());
    layout.beginLayout();
    double top = 0;
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
        const double left = top == 0 ? 0 : hanging;
        const auto endWithin = [&](double room) {
            line.setLineWidth(std::max(room, narrowestCharacters * character));
            return line.textStart() + line.textLength();
        };
        if (endWithin(width - left) == text.size()) {
            // The room at the end is not worth cutting a name in two.
            const int end = endWithin(width - left - freeAtEnd * character);
            if (end < text.size() && (text[end - 1] != ' ' || end <= indent))
                endWithin(width - left);
        }
        line.setPosition({margin + left, top + padding});
        top += std::ceil(line.height()) + 2 * padding;
    }
    layout.endLayout();

    if (block.lineCount() == layout.lineCount())
        return;
    block.setLineCount(layout.lineCount());
    // The view answers a change of size by asking for blocks, so it is told afterwards.
    if (!std::exchange(m_isSizeStale, true)) {
        QTimer::singleShot(0, this, [this] {
            m_isSizeStale = false;
            Q_EMIT documentSizeChanged(documentSize());
        });
    }
}

} // namespace switchyard::ui
