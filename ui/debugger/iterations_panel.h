#pragma once

#include "core/debug/iteration_table.h"
#include "ui/base/job.h"

#include <QWidget>

class QLabel;
class QMenu;
class QSplitter;
class QToolButton;

namespace switchyard::ui {

class Debugger;
class GridView;
class Plot;
class Tabs;

/// A row for each iteration of one loop and a column for each variable, watch and branch, with one of them plotted.
class IterationsPanel : public QWidget {
    Q_OBJECT

public:
    IterationsPanel(Debugger &debugger, Tabs &tabs);

signals:
    void tensorRequested(const QString &name, const switchyard::Tensor &tensor);
    void columnMenuOpening(QMenu *menu, const switchyard::IterationTable::Column &column);

private:
    void showTable();
    void showPosition();
    void plot(size_t column);
    void goTo(int row, int column);
    void showLoopMenu();
    void showCellMenu(QPoint position);

    Debugger &m_debugger;
    Tabs &m_tabs;
    std::shared_ptr<const IterationTable> m_table;
    /// By name, so that it outlasts a table.
    std::string m_plotted;
    QToolButton *m_loop;
    QLabel *m_ending;
    QSplitter *m_body;
    GridView *m_grid;
    Plot *m_plot;
    Job m_plotting;
};

} // namespace switchyard::ui
