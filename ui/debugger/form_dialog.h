#pragma once

#include "ui/base/widgets.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

namespace switchyard::ui {

struct FormField {
    QString label;
    QString text;
    QString placeholder;
    /// May give the field a validator, or completion.
    std::function<void(QLineEdit &)> prepare;
};

/// Opens a dialog of text fields, and returns at once. If it is accepted, `accept` gets their texts in order.
inline void askForm(QWidget *parent, const QString &title, const QString &introduction,
                    const std::vector<FormField> &fields, std::function<void(const std::vector<std::string> &)> accept)
{
    auto *dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setMinimumWidth(460);
    QLabel *words = makeLabel(introduction, "muted");
    words->setWordWrap(true);

    auto *form = new QFormLayout;
    form->setSpacing(8);
    std::vector<QLineEdit *> edits;
    for (const FormField &field : fields) {
        auto *edit = edits.emplace_back(new QLineEdit(field.text));
        edit->setObjectName(field.label);
        edit->setPlaceholderText(field.placeholder);
        if (field.prepare)
            field.prepare(*edit);
        form->addRow(makeLabel(field.label), edit);
    }
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    const auto allowIfValid = [edits, buttons] {
        buttons->button(QDialogButtonBox::Ok)->setEnabled(std::ranges::all_of(edits, &QLineEdit::hasAcceptableInput));
    };
    for (const QLineEdit *edit : edits)
        QObject::connect(edit, &QLineEdit::textChanged, buttons, allowIfValid);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, dialog, [edits, accept = std::move(accept)] {
        std::vector<std::string> texts;
        for (const QLineEdit *edit : edits)
            texts.push_back(edit->text().trimmed().toStdString());
        accept(texts);
    });

    QBoxLayout *column = columnIn(dialog, {18, 16, 18, 16}, 14);
    column->addWidget(words);
    column->addLayout(form);
    column->addWidget(buttons);
    dialog->open();
}

} // namespace switchyard::ui
