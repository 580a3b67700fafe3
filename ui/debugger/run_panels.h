#pragma once

#include "core/workspace/debug_run.h"
#include "ui/base/grid_view.h"
#include "ui/base/row_list.h"

class QLabel;
class QLineEdit;

namespace switchyard::ui {

class Debugger;
class Tabs;
class TimelineBar;

/// The timeline of a run, with its position in words. Hidden while there is no run.
class TimelineStrip : public QFrame {
    Q_OBJECT

public:
    explicit TimelineStrip(Debugger &debugger);

private:
    void refresh();

    Debugger &m_debugger;
    std::shared_ptr<const Timeline> m_shown;
    TimelineBar *m_bar;
    QLabel *m_position;
};

/// Each element on its way through the datasets of a run, and where and why they stopped.
class StreamPanel : public GridView {
    Q_OBJECT

public:
    StreamPanel(Debugger &debugger, Tabs &tabs);

private:
    struct Table;

    void refresh();

    Debugger &m_debugger;
    Tabs &m_tabs;
    QLabel *m_ending;
    std::shared_ptr<const Table> m_table;
};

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
    void removeCurrent();
    void toggleCurrent();

    Debugger &m_debugger;
    Tabs &m_tabs;
    QLineEdit *m_field;
    QWidget *m_buttons;
};

} // namespace switchyard::ui
