#include "ui/base/grid_view.h"

#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>

namespace switchyard::ui {
namespace {

constexpr int cellPadding = 10;

} // namespace

class GridView::Model : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    const Grid &grid() const { return m_grid; }
    void setGrid(Grid grid)
    {
        const bool resized = grid.rows != m_grid.rows || grid.columns != m_grid.columns;
        if (resized)
            beginResetModel();
        m_grid = std::move(grid);
        if (resized)
            endResetModel();
        else if (m_grid.rows > 0 && m_grid.columns > 0)
            Q_EMIT dataChanged(index(0, 0), index(m_grid.rows - 1, m_grid.columns - 1));
    }

    int rowCount(const QModelIndex &parent) const override { return parent.isValid() ? 0 : m_grid.rows; }
    int columnCount(const QModelIndex &parent) const override { return parent.isValid() ? 0 : m_grid.columns; }

    QVariant data(const QModelIndex &index, int role) const override
    {
        if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != Qt::EditRole))
            return {};
        const QString text = m_grid.cell(index.row(), index.column()).text;
        return role == Qt::ToolTipRole ? plainToolTip(text) : text;
    }

    Qt::ItemFlags flags(const QModelIndex &index) const override
    {
        const Qt::ItemFlags usual = QAbstractTableModel::flags(index);
        return m_grid.edit && index.isValid() ? usual | Qt::ItemIsEditable : usual;
    }

    bool setData(const QModelIndex &index, const QVariant &value, int role) override
    {
        if (m_grid.edit && index.isValid() && value != data(index, role))
            m_grid.edit(index.row(), index.column(), value.toString());
        return false;
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        const bool across = orientation == Qt::Horizontal;
        const auto &title = across ? m_grid.columnTitle : m_grid.rowTitle;
        const bool exists = section >= 0 && section < (across ? m_grid.columns : m_grid.rows);
        return role == Qt::DisplayRole && title && exists ? title(section) : QVariant();
    }

private:
    Grid m_grid;
};

class GridView::Delegate : public QStyledItemDelegate {
public:
    explicit Delegate(GridView &view) : QStyledItemDelegate(&view), m_view(view) {}

    void paint(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override
    {
        const GridCell cell = m_view.m_model->grid().cell(index.row(), index.column());
        painter->save();
        if (index.row() == m_view.m_currentStep)
            painter->fillRect(option.rect, colorOf(Chrome::CurrentRow));
        if (cell.fill.isValid())
            painter->fillRect(option.rect.adjusted(0, 0, -1, -1), cell.fill);
        if (option.state & QStyle::State_Selected && m_view.hasFocus())
            painter->fillRect(option.rect, colorOf(Color::Accent, 0.14));
        painter->setFont(cell.isWord ? sansFont(12, QFont::DemiBold) : monoFont());
        painter->setPen(cell.color);
        const QRect room = option.rect.adjusted(2, 0, -cellPadding, 0);
        painter->drawText(room, Qt::AlignRight | Qt::AlignVCenter,
                          painter->fontMetrics().elidedText(cell.text, Qt::ElideRight, room.width()));
        painter->restore();
    }

    QWidget *createEditor(QWidget *parent, const QStyleOptionViewItem &, const QModelIndex &) const override
    {
        auto *field = new QLineEdit(parent);
        field->setFont(monoFont());
        field->setAlignment(Qt::AlignRight);
        field->setStyleSheet("padding: 0 2px; border-radius: 0");
        return field;
    }

private:
    GridView &m_view;
};

GridView::GridView() : m_model(new Model(this))
{
    setKind(this, "flat");
    setModel(m_model);
    setItemDelegate(new Delegate(*this));
    setEditTriggers(DoubleClicked);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setSelectionMode(ContiguousSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    for (QHeaderView *header : {horizontalHeader(), verticalHeader()}) {
        header->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
        header->setHighlightSections(false);
        header->setMinimumSectionSize(20);
    }
    verticalHeader()->setDefaultSectionSize(23);
    verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
}

void GridView::setGrid(Grid grid)
{
    const QPoint scrolled(horizontalScrollBar()->value(), verticalScrollBar()->value());
    verticalHeader()->setVisible(grid.rowTitle != nullptr);
    m_model->setGrid(std::move(grid));
    fitColumns();
    updateGeometries();
    horizontalScrollBar()->setValue(scrolled.x());
    verticalScrollBar()->setValue(scrolled.y());
    horizontalHeader()->viewport()->update();
    verticalHeader()->viewport()->update();
}

/// Measures a sample of the cells. Past the first columns, all get the widest of those.
void GridView::fitColumns()
{
    constexpr int sampled = 24;
    const Grid &grid = m_model->grid();
    const QFontMetrics values(monoFont());
    const QFontMetrics titles(sansFont(11, QFont::DemiBold));
    std::vector<int> widths;
    for (int column = 0; column < std::min(grid.columns, sampled); ++column) {
        int width = std::max(36, titles.horizontalAdvance(grid.columnTitle(column)));
        for (int step = 0, steps = std::min(grid.rows, sampled); step < steps; ++step) {
            const auto row = static_cast<int>(int64_t{grid.rows - 1} * step / std::max(steps - 1, 1));
            width = std::max(width, values.horizontalAdvance(grid.cell(row, column).text));
        }
        widths.push_back(std::min(width, 280) + 2 * cellPadding + 4);
    }
    if (widths.empty())
        return;
    const bool uniform = grid.rowTitle != nullptr;
    horizontalHeader()->setDefaultSectionSize(std::ranges::max(widths));
    for (int column = 0; column < std::ssize(widths) && !uniform; ++column)
        setColumnWidth(column, widths[column]);
}

int GridView::wantedWidth() const
{
    return horizontalHeader()->length() + 24;
}

void GridView::setCurrentStep(int row)
{
    if (std::exchange(m_currentStep, row) != row && row >= 0)
        scrollTo(m_model->index(row, std::max(0, columnAt(0))));
    viewport()->update();
}

void GridView::keyPressEvent(QKeyEvent *event)
{
    constexpr int maxCopied = 1'000'000;
    if (event != QKeySequence::Copy || !selectionModel()->hasSelection())
        return QTableView::keyPressEvent(event);
    const QItemSelectionRange range = selectionModel()->selection().front();
    QString text;
    for (int row = range.top(); row <= range.bottom() && (row - range.top()) * range.width() < maxCopied; ++row) {
        for (int column = range.left(); column <= range.right(); ++column)
            text += m_model->grid().cell(row, column).text + (column == range.right() ? '\n' : '\t');
    }
    QGuiApplication::clipboard()->setText(text);
}

} // namespace switchyard::ui
