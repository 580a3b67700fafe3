#pragma once

#include "ui/base/grid_view.h"

#include <memory>

class QLabel;

namespace switchyard::ui {

class Debugger;
class Tabs;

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

} // namespace switchyard::ui
