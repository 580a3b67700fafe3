#pragma once

#include <QPlainTextDocumentLayout>

namespace switchyard::ui {

/// Wraps each long line of code under its own indentation, and keeps some room free at its end.
/// Qt's layout for plain text is the only one that is fast for a long text, but it knows no indents and no spacing.
class HangingLayout : public QPlainTextDocumentLayout {
public:
    /// Above and below each row of text.
    static constexpr double padding = 2;
    /// In characters.
    static constexpr int freeAtEnd = 16;

    HangingLayout(QTextDocument *document, const QWidget &viewport);

    QRectF blockBoundingRect(const QTextBlock &block) const override;

private:
    void layOut(QTextBlock block);

    const QWidget &m_viewport;
    bool m_isSizeStale = false;
};

} // namespace switchyard::ui
