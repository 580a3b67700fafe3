#include "ui/code/find_field.h"

#include "ui/base/theme.h"
#include "ui/code/folding_text.h"

#include <QKeyEvent>

namespace switchyard::ui {

FindField::FindField(FoldingText &text) : QLineEdit(&text), m_text(text)
{
    setObjectName("findInCode");
    setPlaceholderText(FoldingText::tr("Find in code"));
    setFont(monoFont());
    hide();
    connect(this, &QLineEdit::textEdited, this, [this] { findFrom(m_text.textCursor().selectionStart(), false); });
}

void FindField::open()
{
    constexpr int width = 200;
    if (m_text.textCursor().hasSelection())
        setText(m_text.textCursor().selectedText());
    setGeometry(m_text.width() - width - 16, 6, width, sizeHint().height());
    show();
    selectAll();
    setFocus();
}

void FindField::findFrom(int position, bool backwards)
{
    const QTextDocument &document = *m_text.document();
    const auto flags = backwards ? QTextDocument::FindBackward : QTextDocument::FindFlags();
    QTextCursor found = document.find(text(), position, flags);
    if (found.isNull())
        found = document.find(text(), backwards ? document.characterCount() - 1 : 0, flags);
    setStyleSheet(found.isNull() && !text().isEmpty() ? "background: " + colorOf(Chrome::DangerFill).name() : "");
    if (found.isNull())
        return;
    m_text.goToLine(found.blockNumber());
    m_text.setTextCursor(found);
}

void FindField::keyPressEvent(QKeyEvent *event)
{
    const bool backwards = event->modifiers() & Qt::ShiftModifier;
    const QTextCursor cursor = m_text.textCursor();
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        findFrom(backwards ? cursor.selectionStart() : cursor.selectionEnd(), backwards);
    else if (event->key() == Qt::Key_Escape)
        m_text.setFocus();
    else
        QLineEdit::keyPressEvent(event);
}

void FindField::focusOutEvent(QFocusEvent *event)
{
    QLineEdit::focusOutEvent(event);
    if (event->reason() != Qt::PopupFocusReason && event->reason() != Qt::ActiveWindowFocusReason)
        hide();
}

} // namespace switchyard::ui
