#pragma once

#include <QLineEdit>

namespace switchyard::ui {

class FoldingText;

/// Looks for text in code as it is typed, also in folded blocks. Return finds the next, and Escape closes it.
class FindField : public QLineEdit {
public:
    explicit FindField(FoldingText &text);
    /// Shows it in the corner of the text, with what is selected there.
    void open();

protected:
    void keyPressEvent(QKeyEvent *event) override;
    void focusOutEvent(QFocusEvent *event) override;

private:
    void findFrom(int position, bool backwards);

    FoldingText &m_text;
};

} // namespace switchyard::ui
