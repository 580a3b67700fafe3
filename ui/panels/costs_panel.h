#pragma once

#include "core/views/box_costs.h"
#include "ui/base/job.h"
#include "ui/window_parts.h"

#include <QSplitter>

class QLabel;
class QToolButton;
class QTreeWidget;

namespace switchyard::ui {

class GraphPane;
class Segments;

/// What each box of a pane costs, and after a run each iteration, as tables and as a colour on the graph. It
/// works nothing out until it is asked for.
class CostsPanel : public QSplitter {
    Q_OBJECT

public:
    explicit CostsPanel(const WindowParts &parts);

private:
    void setShown(bool isShown);
    void forget();
    /// Takes the right pane, unless only the left one shows a graph.
    void choosePane();
    /// Starts anew if the pane shows another graph than the figures are of.
    void follow();
    void measure();
    void choose(Measure measure);
    void chooseIteration(int row);
    void showCosts(std::shared_ptr<const GraphCosts> costs);
    void fillBoxes();
    void fillIterations();
    void colour();
    void selectBox(int element);
    void showSelection();

    Document &m_document;
    Tabs &m_tabs;
    StagePanes &m_panes;
    GraphPane *m_pane;
    Job m_job;
    bool m_isShown = false;
    Measure m_measure = Measure::Parameters;
    std::shared_ptr<const Graph> m_graph;
    /// Null until they are worked out. They are of the run, or of one iteration, once there is a run.
    std::shared_ptr<const GraphCosts> m_costs;
    std::shared_ptr<const RunCosts> m_run;

    QTreeWidget *m_boxes;
    QTreeWidget *m_iterations;
    Segments *m_measures;
    QLabel *m_note;
    QToolButton *m_runButton;
};

} // namespace switchyard::ui
