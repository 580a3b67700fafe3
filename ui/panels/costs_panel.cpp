#include "ui/panels/costs_panel.h"

#include "core/views/measured_run.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/document.h"

#include <QHeaderView>
#include <QMenu>
#include <QTreeWidget>

namespace switchyard::ui {
namespace {

/// The columns are the name, what it is, and then each measure.
constexpr int firstMeasureColumn = 2;

int columnOf(Measure measure)
{
    return firstMeasureColumn + static_cast<int>(measure);
}

QStringList measureTitles()
{
    return {CostsPanel::tr("Parameters"), CostsPanel::tr("Arithmetic"), CostsPanel::tr("Time"),
            CostsPanel::tr("Memory")};
}

/// A row that sorts by its numbers, and formats them only when it is on screen.
class CostRow : public QTreeWidgetItem {
public:
    /// `place` is an element of the picture or an iteration, and -1 for the total.
    CostRow(int ownPlace, const QString &name, const QString &what, Cost cost, const std::vector<Yardstick> &yardsticks)
        : QTreeWidgetItem({name, what}), place(ownPlace), m_cost(std::move(cost))
    {
        for (const Yardstick &yardstick : yardsticks)
            m_numbers.push_back(yardstick(m_cost));
    }

    QVariant data(int column, int role) const override
    {
        const bool isFigure = column >= firstMeasureColumn;
        if (role == Qt::DisplayRole && isFigure)
            return toQt(costText(m_cost, static_cast<Measure>(column - firstMeasureColumn)));
        if (role == Qt::ToolTipRole)
            return plainToolTip(column == columnOf(Measure::Parameters) ? toQt(m_cost.parameters.text())
                                                                        : text(column));
        if (role == Qt::TextAlignmentRole && isFigure)
            return int(Qt::AlignRight | Qt::AlignVCenter);
        if (role == Qt::FontRole)
            return isFigure ? monoFont() : sansFont(12, place < 0 ? QFont::DemiBold : QFont::Normal);
        if (role == Qt::ForegroundRole)
            return colorOf(column == 1 ? Color::MutedText : Color::Text);
        if (role == Qt::SizeHintRole)
            return QSize(0, 22);
        return QTreeWidgetItem::data(column, role);
    }

    /// By name, rows keep the order of the picture or of the run.
    bool operator<(const QTreeWidgetItem &item) const override
    {
        const auto &other = static_cast<const CostRow &>(item);
        const int column = treeWidget()->sortColumn();
        if (column < firstMeasureColumn)
            return column == 0 ? place > other.place : text(1) > other.text(1);
        return m_numbers[column - firstMeasureColumn] < other.m_numbers[column - firstMeasureColumn];
    }

    const int place;

private:
    Cost m_cost;
    std::vector<double> m_numbers;
};

int placeOf(const QTreeWidgetItem *row)
{
    return row ? static_cast<const CostRow *>(row)->place : -1;
}

std::vector<Yardstick> yardsticksFor(const Cost &total)
{
    std::vector<Yardstick> yardsticks;
    for (const Measure measure : allMeasures)
        yardsticks.emplace_back(measure, total);
    return yardsticks;
}

QTreeWidget *makeTable(const QString &objectName, const QString &firstTitle)
{
    auto *table = styled(new QTreeWidget, "flat");
    table->setObjectName(objectName);
    table->setHeaderLabels(QStringList{firstTitle, ""} + measureTitles());
    table->setUniformRowHeights(true);
    table->setExpandsOnDoubleClick(false);
    table->setIndentation(14);
    table->setTextElideMode(Qt::ElideMiddle);
    table->setSortingEnabled(true);
    table->sortByColumn(0, Qt::DescendingOrder);
    QHeaderView *header = table->header();
    header->setStretchLastSection(false);
    header->setSectionResizeMode(0, QHeaderView::Stretch);
    header->setDefaultSectionSize(104);
    header->resizeSection(1, 170);
    header->setStyleSheet("QHeaderView::section { padding-right: 16px; }"); // Room for the arrow of sorting.
    for (const Measure measure : allMeasures)
        table->headerItem()->setTextAlignment(columnOf(measure), Qt::AlignRight | Qt::AlignVCenter);
    return table;
}

void showRows(QTreeWidget &table, CostRow *total)
{
    const QSignalBlocker quiet(table);
    table.clear();
    table.addTopLevelItem(total);
    table.sortItems(table.sortColumn(), table.header()->sortIndicatorOrder());
    table.expandAll();
}

} // namespace

CostsPanel::CostsPanel(const WindowParts &parts)
    : m_document(parts.document), m_tabs(parts.tabs), m_panes(parts.panes), m_pane(&m_panes.right()),
      m_boxes(makeTable("boxCosts", tr("Box"))), m_iterations(makeTable("iterationCosts", tr("Iteration"))),
      m_measures(new Segments(measureTitles())), m_note(new ElidedLabel({}, "muted")),
      m_runButton(makeButton(tr("Measure a Run"), "link", [this] { m_job.isRunning() ? m_job.cancel() : measure(); }))
{
    setHandleWidth(1);
    addWidget(m_boxes);
    addWidget(m_iterations);
    setStretchFactor(0, 3);
    setStretchFactor(1, 2);
    m_iterations->hideColumn(1);
    m_iterations->hide();
    m_note->setObjectName("costsNote");
    m_measures->setCurrent(0);

    QAction *shown = makeToggle(tr("Costs"), Qt::CTRL | Qt::SHIFT | Qt::Key_I, false, this);
    parts.menus.view->addAction(shown);
    auto *tools = new QWidget;
    QBoxLayout *row = rowIn(tools, {}, 10);
    row->addWidget(m_measures);
    row->addWidget(m_note, 1);
    row->addWidget(m_runButton);
    row->addWidget(makeButton(tr("Close"), "link", [shown] { shown->setChecked(false); }));
    m_tabs.addPage(this, tr("Costs"), tools);

    connect(shown, &QAction::toggled, this, &CostsPanel::setShown);
    connect(m_measures, &Segments::chosen, this, [this](int index) { choose(static_cast<Measure>(index)); });
    connect(&m_panes, &StagePanes::stagesChanged, this, &CostsPanel::choosePane);
    for (GraphPane *pane : {&m_panes.left(), &m_panes.right()}) {
        connect(pane, &GraphPane::drawn, this, [this, pane] {
            if (pane == m_pane)
                follow();
        });
        connect(&pane->canvas(), &Canvas::picked, this, &CostsPanel::showSelection);
    }
    connect(&m_document, &Document::converted, this, &CostsPanel::forget);
    connect(&m_job, &Job::runningChanged, this,
            [this] { m_runButton->setText(m_job.isRunning() ? tr("Cancel") : tr("Measure a Run")); });
    connect(&m_job, &Job::failed, this, [this](const Diagnostic &error) {
        m_note->setText(tr("The run failed."));
        Q_EMIT m_panes.failed(error);
    });
    connect(&parts.selection, &Selection::changed, this, &CostsPanel::showSelection, Qt::QueuedConnection);
    connect(m_boxes, &QTreeWidget::currentItemChanged, this, [this](auto *item) { selectBox(placeOf(item)); });
    connect(m_boxes, &QTreeWidget::itemActivated, this, [this](auto *item) { m_pane->toggle(placeOf(item)); });
    connect(m_iterations, &QTreeWidget::currentItemChanged, this,
            [this](auto *item) { chooseIteration(placeOf(item)); });
}

void CostsPanel::setShown(bool isShown)
{
    m_isShown = isShown;
    if (isShown) {
        m_tabs.bringUp(this);
        return follow();
    }
    m_tabs.setAvailable(this, false);
    forget();
}

void CostsPanel::forget()
{
    m_job.cancel();
    m_graph.reset();
    m_run.reset();
    m_note->clear();
    fillIterations();
    showCosts(nullptr);
}

void CostsPanel::choosePane()
{
    GraphPane &left = m_panes.left();
    const bool onlyLeftIsGraph =
        m_panes.right().showsCode() && !left.isHidden() && !left.showsCode() && !m_panes.showsOtherModel(left);
    GraphPane *pane = onlyLeftIsGraph ? &left : &m_panes.right();
    if (pane == m_pane)
        return;
    if (m_costs)
        m_pane->setHeat(std::nullopt);
    m_pane = pane;
    // The rows stand for the elements of the other picture.
    const QSignalBlocker quiet(m_boxes);
    m_boxes->clear();
    follow();
}

void CostsPanel::follow()
{
    if (!m_isShown || !m_pane->isDrawn())
        return;
    const std::shared_ptr<const Graph> graph = m_pane->conversion()->stages.at(m_pane->stage());
    if (graph == m_graph)
        return showCosts(m_costs);
    forget();
    m_graph = graph;
    if (needsRun(m_measure)) {
        m_measures->setCurrent(static_cast<int>(Measure::Arithmetic));
        choose(Measure::Arithmetic);
    }
    m_job.start([graph] { return std::make_shared<const GraphCosts>(estimateCosts(*graph)); },
                [this](std::shared_ptr<const GraphCosts> costs) {
                    const bool isNumber = costs->total().arithmetic.number().has_value();
                    m_note->setText(isNumber ? QString()
                                             : tr("For arithmetic in numbers, pin sizes or measure a run."));
                    showCosts(std::move(costs));
                });
}

void CostsPanel::measure()
{
    if (!m_graph || !m_pane->isDrawn())
        return;
    m_note->clear();
    m_job.start([conversion = m_pane->conversion(), stage = m_pane->stage(),
                 workspace = m_document.workspace()] { return measureStage(*conversion, stage, workspace); },
                [this](MeasuredRun run) {
                    m_run = std::make_shared<const RunCosts>(std::move(run.costs));
                    QString note = tr("One run in Switchyard's interpreter");
                    if (!run.madeUpInputs.empty())
                        note += tr(", with made-up values for %1").arg(toQt(quotedList(run.madeUpInputs, 3)));
                    m_note->setText(note + '.');
                    fillIterations();
                    chooseIteration(-1);
                    m_boxes->scrollToTop();
                });
}

void CostsPanel::choose(Measure measure)
{
    m_measure = measure;
    m_boxes->sortByColumn(columnOf(measure), Qt::DescendingOrder);
    m_boxes->scrollToTop();
    colour();
    if (needsRun(measure) && !m_run)
        this->measure();
}

void CostsPanel::chooseIteration(int row)
{
    if (m_run)
        showCosts(row < 0 ? std::shared_ptr<const GraphCosts>(m_run, &m_run->whole)
                          : std::make_shared<const GraphCosts>(m_run->costsOf(m_run->iterations[row])));
}

void CostsPanel::showCosts(std::shared_ptr<const GraphCosts> costs)
{
    // Another part of the window may have coloured the pane.
    if (m_costs && !costs)
        m_pane->setHeat(std::nullopt);
    m_costs = std::move(costs);
    colour();
    fillBoxes();
}

void CostsPanel::colour()
{
    if (m_costs)
        m_pane->setHeat(needsRun(m_measure) && !m_costs->isMeasured ? std::nullopt
                                                                    : std::optional(heatOf(m_costs, m_measure)));
}

void CostsPanel::fillBoxes()
{
    const QSignalBlocker quiet(m_boxes);
    if (!m_costs || !m_pane->isDrawn())
        return m_boxes->clear();
    const CostTable table = tabulateCosts(*m_costs, m_pane->canvas().scene().picture());
    const std::vector<Yardstick> yardsticks = yardsticksFor(table.total);
    const int iteration = placeOf(m_iterations->currentItem());
    auto *total = new CostRow(diagram::noElement, iteration < 0 ? tr("Total") : toQt(m_run->iterations[iteration].name),
                              {}, table.total, yardsticks);
    std::vector<CostRow *> rows;
    for (const BoxCost &box : table.boxes) {
        rows.push_back(new CostRow(box.element, toQt(box.name), toQt(box.what), box.cost, yardsticks));
        (box.parent < 0 ? total : rows[box.parent])->addChild(rows.back());
    }
    showRows(*m_boxes, total);
    for (const Measure measure : allMeasures)
        m_boxes->setColumnHidden(columnOf(measure), needsRun(measure) && !m_costs->isMeasured);
    const int arithmetic = columnOf(Measure::Arithmetic);
    const int wanted = QFontMetrics(monoFont()).horizontalAdvance(total->text(arithmetic)) + 24;
    m_boxes->setColumnWidth(arithmetic, std::max(104, std::min(wanted, width() / 2)));
    showSelection();
}

void CostsPanel::fillIterations()
{
    const QSignalBlocker quiet(m_iterations);
    m_iterations->setVisible(m_run && !m_run->iterations.empty());
    if (!m_run)
        return m_iterations->clear();
    const Cost whole = m_run->whole.total();
    const std::vector<Yardstick> yardsticks = yardsticksFor(whole);
    const auto listed = std::ssize(m_run->iterations);
    auto *total = new CostRow(-1,
                              listed < m_run->iterationCount
                                  ? tr("Whole run, with %1 of %2 iterations").arg(listed).arg(m_run->iterationCount)
                                  : tr("Whole run"),
                              {}, whole, yardsticks);
    // By depth, the latest row, which holds the iterations that follow one deeper.
    std::vector<CostRow *> around = {total};
    for (int index = 0; index < listed; ++index) {
        const IterationCost &iteration = m_run->iterations[index];
        around.resize(std::min<size_t>(around.size(), iteration.depth + 1));
        auto *row = new CostRow(index, toQt(iteration.name), {}, iteration.cost, yardsticks);
        around.back()->addChild(row);
        around.push_back(row);
    }
    showRows(*m_iterations, total);
}

void CostsPanel::selectBox(int element)
{
    if (element == diagram::noElement || !m_pane->isDrawn())
        return;
    Q_EMIT m_pane->canvas().picked(element);
    m_pane->canvas().bringIntoView({element});
}

void CostsPanel::showSelection()
{
    const std::vector<int> &selected = m_pane->canvas().selected();
    const QSignalBlocker quiet(m_boxes);
    QTreeWidgetItemIterator row(m_boxes);
    while (*row && (selected.empty() || placeOf(*row) != selected.front()))
        ++row;
    m_boxes->setCurrentItem(*row);
}

} // namespace switchyard::ui
