#include "ui/debugger/iterations_panel.h"

#include "core/tensor/tensor_text.h"
#include "core/views/run_overlay.h"
#include "ui/base/grid_view.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/debugger/charts.h"
#include "ui/debugger/debugger.h"
#include "ui/debugger/name_completer.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QSplitter>

namespace switchyard::ui {
namespace {

using Column = IterationTable::Column;

/// The grid's first column is the iteration.
constexpr int firstValueColumn = 1;

bool isFinalRow(const IterationTable &table, int row)
{
    return !table.ending.empty() && table.rows[row].index == table.iterationCount;
}

GridCell cellOf(const IterationTable &table, int row, int column)
{
    if (column < firstValueColumn)
        return {isFinalRow(table, row) ? IterationsPanel::tr("end") : QString::number(table.rows[row].index),
                colorOf(Color::MutedText)};
    const Column &heading = table.columns[column - firstValueColumn];
    const Cell &cell = table.rows[row].cells[column - firstValueColumn];
    GridCell shown{toQt(cell.value.size() > 1 || cell.value.handle() ? briefText(cell.value, 34) : cell.text())};
    if (heading.kind == Column::Kind::Branch) {
        shown.color = colorOf(cell.note == "then" ? Color::Then : cell.note == "else" ? Color::Else : Color::Case);
        shown.isWord = true;
    } else if (holds(cell.value, Special::NaN)) {
        shown.color = colorOf(Chrome::Danger);
    }
    return shown;
}

QString summaryOf(const IterationTable &table)
{
    const QString count = toQt(counted(table.iterationCount, "iteration"));
    QString text = table.ending.empty() ? IterationsPanel::tr("%1 so far").arg(count)
                                        : IterationsPanel::tr("ended after %1: %2").arg(count, toQt(table.ending));
    if (table.stride > 1)
        text += IterationsPanel::tr("  ·  one in %1 is listed").arg(table.stride);
    for (const Column &column : table.columns) {
        if (!column.problem.empty())
            text += "  ·  " + toQt(column.name + ": " + column.problem);
    }
    return text;
}

bool canPlot(const IterationTable &table, size_t column)
{
    return std::ranges::any_of(table.rows, [column](const auto &row) { return isNumeric(row.cells[column].value); });
}

std::vector<Plot::Sample> samplesOf(const IterationTable &table, size_t column)
{
    std::vector<Plot::Sample> samples;
    for (const IterationTable::Row &row : table.rows) {
        throwIfStopped();
        Plot::Sample &sample = samples.emplace_back(Plot::Sample{row.index});
        const Tensor &value = row.cells[column].value;
        if (!isNumeric(value) || value.size() == 0)
            continue;
        sample.spread = value.size() > 1 ? spreadOf(value) : std::nullopt;
        sample.value = holds(value, Special::NaN) ? NAN : sample.spread ? sample.spread->median : value.toDouble();
    }
    return samples;
}

/// A watch if there is one. Otherwise the first variable that is no mere counter.
size_t maxTelling(const IterationTable &table)
{
    const auto merit = [&table](size_t column) {
        if (!canPlot(table, column))
            return 0;
        const auto counts = [&](const IterationTable::Row &row) {
            const Tensor &value = row.cells[column].value;
            const Tensor &first = table.rows[0].cells[column].value;
            return isNumeric(value) && value.size() == 1 && first.size() == 1 && isNumeric(first)
                   && (value.toDouble() == first.toDouble()
                       || value.toDouble() - first.toDouble() == static_cast<double>(row.index));
        };
        const Column::Kind kind = table.columns[column].kind;
        return kind == Column::Kind::Watch               ? 4
               : kind != Column::Kind::Variable          ? 1
               : std::ranges::all_of(table.rows, counts) ? 2
                                                         : 3;
    };
    size_t best = 0;
    for (size_t column = 1; column < table.columns.size(); ++column)
        best = merit(column) > merit(best) ? column : best;
    return best;
}

} // namespace

IterationsPanel::IterationsPanel(Debugger &debugger, Tabs &tabs)
    : m_debugger(debugger), m_tabs(tabs), m_loop(makeButton({}, "title", [this] { showLoopMenu(); })),
      m_ending(new ElidedLabel({}, "muted")), m_body(new QSplitter), m_grid(new GridView), m_plot(new Plot)
{
    m_ending->setObjectName("loopEnding");
    m_grid->setObjectName("iterations");
    m_grid->setContextMenuPolicy(Qt::CustomContextMenu);
    m_grid->horizontalHeader()->setToolTip(tr("Click to plot"));
    auto *watch = new QLineEdit;
    watch->setObjectName("newWatch");
    watch->setPlaceholderText(tr("Watch, such as max(abs(h))"));
    watch->setFont(sansFont(12));
    watch->setFixedWidth(210);
    completeNames(*watch, debugger, NameField::Expression);

    auto *tools = new QWidget;
    QBoxLayout *row = rowIn(tools, {}, 6);
    row->addWidget(m_loop);
    row->addWidget(m_ending, 1);
    row->addWidget(watch);
    m_body->setHandleWidth(1);
    m_body->addWidget(m_grid);
    m_body->addWidget(m_plot);
    columnIn(this)->addWidget(m_body);
    tabs.addPage(this, tr("Iterations"), tools);

    connect(&debugger, &Debugger::surveyed, this, &IterationsPanel::showTable);
    connect(&debugger, &Debugger::moved, this, &IterationsPanel::showPosition);
    connect(watch, &QLineEdit::returnPressed, this, [this, watch] {
        m_plotted = watch->text().trimmed().toStdString();
        watch->clear();
        if (!m_plotted.empty())
            m_debugger.changeSettings([this](DebugSettings &settings) { settings.watches.push_back(m_plotted); });
    });
    connect(m_grid, &GridView::clicked, this, [this](const QModelIndex &index) { goTo(index.row(), index.column()); });
    connect(m_grid, &GridView::activated, this, [this](const QModelIndex &index) {
        const int column = index.column() - firstValueColumn;
        if (column >= 0 && m_table->rows[index.row()].cells[column].value)
            Q_EMIT tensorRequested(
                tr("%1 in iteration %2").arg(toQt(m_table->columns[column].name)).arg(m_table->rows[index.row()].index),
                m_table->rows[index.row()].cells[column].value);
    });
    connect(m_grid, &QWidget::customContextMenuRequested, this, &IterationsPanel::showCellMenu);
    connect(m_grid->horizontalHeader(), &QHeaderView::sectionClicked, this,
            [this](int column) { plot(column - firstValueColumn); });
    connect(m_plot, &Plot::chosen, this, [this](int index) { goTo(index, 0); });
}

void IterationsPanel::showTable()
{
    const Survey &survey = m_debugger.survey();
    if (survey.table == m_table)
        return;
    const size_t oldColumnCount = m_table ? m_table->columns.size() : 0;
    m_table = survey.table;
    m_plotting.cancel();
    m_plot->setSeries({}, {});
    m_tabs.setAvailable(this, m_table != nullptr);
    if (!m_table)
        return m_grid->setGrid({});

    m_loop->setText(toQt(survey.loop).replace('&', "&&") + (m_debugger.timeline()->loops.size() > 1 ? " ▾" : ""));
    m_ending->setText(summaryOf(*m_table));
    m_ending->setToolTip(plainToolTip(m_ending->text()));
    m_grid->setGrid(
        {static_cast<int>(m_table->rows.size()), static_cast<int>(m_table->columns.size()) + firstValueColumn,
         [table = m_table](int row, int column) { return cellOf(*table, row, column); },
         [table = m_table](int column) {
             return column < firstValueColumn ? tr("iteration") : toQt(table->columns[column - firstValueColumn].title);
         }});
    if (m_table->columns.size() != oldColumnCount) {
        const int room = window()->width();
        const int wanted = std::clamp(m_grid->wantedWidth(), room / 4, room * 2 / 3);
        m_body->setSizes({wanted, room - wanted});
    }
    const size_t named = std::ranges::find(m_table->columns, m_plotted, &Column::name) - m_table->columns.begin();
    plot(named < m_table->columns.size() ? named : maxTelling(*m_table));
    showPosition();
}

void IterationsPanel::showPosition()
{
    const RunMoment *moment = m_debugger.moment();
    if (!moment || !m_table)
        return;
    const auto next = std::ranges::upper_bound(m_table->rows, moment->step(), {}, &IterationTable::Row::step);
    const auto row = static_cast<int>(next - m_table->rows.begin()) - 1;
    m_grid->setCurrentStep(row);
    m_plot->setCurrent(row);
}

void IterationsPanel::plot(size_t column)
{
    if (column >= m_table->columns.size() || !canPlot(*m_table, column))
        return;
    m_plotted = m_table->columns[column].name;
    m_plotting.start([table = m_table, column] { return samplesOf(*table, column); },
                     [this, name = toQt(m_plotted)](std::vector<Plot::Sample> samples) {
                         const bool hasSpread =
                             std::ranges::any_of(samples, [](const auto &sample) { return sample.spread.has_value(); });
                         m_plot->setSeries(hasSpread ? tr("%1: median, middle half and range").arg(name) : name,
                                           std::move(samples));
                     });
}

void IterationsPanel::goTo(int row, int column)
{
    const IterationTable::Row &chosen = m_table->rows[row];
    const int64_t computed = column < firstValueColumn ? 0 : chosen.cells[column - firstValueColumn].step;
    m_debugger.goToStep(std::max(computed, chosen.step));
    plot(column - firstValueColumn);
}

void IterationsPanel::showLoopMenu()
{
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const std::string &loop : m_debugger.timeline()->loops)
        menu->addAction(toQt(loop).replace('&', "&&"), this, [this, loop] { m_debugger.chooseLoop(loop); });
    menu->popup(m_loop->mapToGlobal(m_loop->rect().bottomLeft()));
}

void IterationsPanel::showCellMenu(QPoint position)
{
    const QModelIndex index = m_grid->indexAt(position);
    if (!index.isValid())
        return;
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const Breakpoint here{Breakpoint::Kind::Iteration, m_debugger.survey().loop, m_table->rows[index.row()].index};
    menu->addAction(tr("Break at This Iteration"), this, [this, here] {
        m_debugger.changeSettings([&](DebugSettings &settings) { settings.breakpoints.push_back(here); });
    });
    const int column = index.column() - firstValueColumn;
    if (column >= 0 && m_table->columns[column].kind == Column::Kind::Watch) {
        menu->addAction(tr("Remove Watch"), this, [this, name = m_table->columns[column].name] {
            m_debugger.changeSettings([&](DebugSettings &settings) { std::erase(settings.watches, name); });
        });
    }
    if (column >= 0)
        Q_EMIT columnMenuOpening(menu, m_table->columns[column]);
    menu->popup(m_grid->viewport()->mapToGlobal(position));
}

} // namespace switchyard::ui
