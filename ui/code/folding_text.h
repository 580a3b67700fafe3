#pragma once

#include "core/views/stage_code.h"

#include <QPlainTextEdit>

namespace switchyard::ui {

/// Code to read, select and copy, in colours and with blocks that fold. Its lines go by their indices in the Code.
class FoldingText : public QPlainTextEdit {
    Q_OBJECT

public:
    FoldingText();

    /// Null shows nothing.
    void setCode(std::shared_ptr<const Code> code);
    const std::shared_ptr<const Code> &code() const { return m_code; }

    /// By line.
    const std::vector<bool> &folds() const { return m_folds; }
    void setFolds(std::vector<bool> folds);
    void toggleFold(int line);
    /// The line itself, or the folded line that hides it.
    int shownFor(int line) const;

    int cursorLine() const { return textCursor().blockNumber(); }
    /// Unfolds what hides the line, puts the cursor on it, and scrolls unless it is well in sight.
    void goToLine(int line);

    struct Row {
        int line;
        /// Across the viewport.
        QRectF rect;
    };
    /// The lines that are in sight.
    std::vector<Row> rows() const;
    /// Where some bytes of a line's code lie, with one area for each piece of a wrapped line.
    std::vector<QRectF> areasOf(const Row &row, size_t begin, size_t end) const;
    /// From the end of a line's text to the edge of the viewport.
    QRectF roomAfter(const Row &row) const;
    double characterWidth() const;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void colorRows();

    std::shared_ptr<const Code> m_code;
    std::vector<bool> m_folds;
};

} // namespace switchyard::ui
