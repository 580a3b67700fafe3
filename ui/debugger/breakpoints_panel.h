#pragma once

#include "ui/base/row_list.h"

class QLineEdit;

namespace switchyard {
struct Breakpoint;
}

namespace switchyard::ui {

class Debugger;
class Tabs;

class BreakpointsPanel : public RowList {
    Q_OBJECT

public:
    BreakpointsPanel(Debugger &debugger, Tabs &tabs);
    /// Brings the tab up, ready for a new breakpoint to be typed.
    void beginAdding();

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    void refresh();
    void add(Breakpoint breakpoint);
    void editCurrent();
    void removeCurrent();
    void toggleCurrent();

    Debugger &m_debugger;
    Tabs &m_tabs;
    QLineEdit *m_field;
    QWidget *m_buttons;
};

} // namespace switchyard::ui
