#pragma once

#include "ui/base/widgets.h"

class QLineEdit;
class QMenu;

namespace switchyard {
struct GraphInput;
}

namespace switchyard::ui {

class Document;

/// Each input's type and value. A value feeds the debugger's runs, and once pinned is folded into `after`.
class InputsPanel : public Section {
    Q_OBJECT

public:
    explicit InputsPanel(Document &document);

signals:
    /// Lets others add ways to give an input its value.
    void inputMenuOpening(QMenu *menu, const switchyard::GraphInput &input);

private:
    void rebuild();
    void showValues();
    QWidget *makeRow(const GraphInput &input, const QString &label);
    void commit(const GraphInput &input, QLineEdit &field);
    void togglePin(const GraphInput &input, QLineEdit &field, QWidget &button);
    void showMenu(const GraphInput &input, QWidget &button);

    Document &m_document;
    QBoxLayout *m_rows;
    std::vector<std::pair<const GraphInput *, QLineEdit *>> m_fields;
};

} // namespace switchyard::ui
