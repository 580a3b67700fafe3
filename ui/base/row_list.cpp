#include "ui/base/row_list.h"

#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QStyledItemDelegate>

namespace switchyard::ui {
namespace {

enum RowRole { DetailRole = Qt::UserRole, MarkRole, StrongRole, NameRole };

class FixedHeight : public QStyledItemDelegate {
public:
    FixedHeight(int height, QObject *parent) : QStyledItemDelegate(parent), m_height(height) {}
    QSize sizeHint(const QStyleOptionViewItem &, const QModelIndex &) const override { return {0, m_height}; }

private:
    int m_height;
};

void drawChevron(QPainter &painter, QPointF center, bool open)
{
    const QPointF down[] = {center + QPointF(-3, -1.5), center + QPointF(0, 1.5), center + QPointF(3, -1.5)};
    const QPointF right[] = {center + QPointF(-1.5, -3), center + QPointF(1.5, 0), center + QPointF(-1.5, 3)};
    painter.setPen(QPen(colorOf(Color::Edge), 1.3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(open ? down : right, 3);
}

/// Returns the width taken.
int drawElided(QPainter &painter, const QRect &room, const QString &text, const QFont &font, Color color,
               Qt::AlignmentFlag side = Qt::AlignLeft, Qt::TextElideMode cut = Qt::ElideRight)
{
    const QFontMetrics metrics(font);
    const QString shown = metrics.elidedText(text, cut, room.width());
    painter.setFont(font);
    painter.setPen(colorOf(color));
    painter.drawText(room, side | Qt::AlignVCenter, shown);
    return metrics.horizontalAdvance(shown);
}

} // namespace

QVariant Row::data(int role) const
{
    switch (role) {
    case Qt::DisplayRole:
        return title;
    case Qt::ToolTipRole:
        return plainToolTip(title + (title.contains(name) ? "" : '\n' + name)
                            + (detail.isEmpty() ? "" : '\n' + detail));
    case Qt::AccessibleDescriptionRole:
    case DetailRole:
        return detail;
    case MarkRole:
        return mark;
    case StrongRole:
        return strong;
    case NameRole:
        return name;
    default:
        return {};
    }
}

RowView::RowView(Detail detail) : m_detail(detail)
{
    setKind(this, "flat");
    setHeaderHidden(true);
    setRootIsDecorated(false);
    setIndentation(12);
    setUniformRowHeights(true);
    setExpandsOnDoubleClick(false);
    setMouseTracking(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setItemDelegate(new FixedHeight(rowHeight(), this));
    viewport()->setAttribute(Qt::WA_Hover);
    connect(this, &QTreeView::clicked, this, &RowView::chosen);
    connect(this, &QTreeView::expanded, this, &QWidget::updateGeometry);
    connect(this, &QTreeView::collapsed, this, &QWidget::updateGeometry);
}

int RowView::rowHeight() const
{
    return m_detail == Detail::Below ? 42 : 24;
}

QSize RowView::sizeHint() const
{
    int rows = 0;
    for (QModelIndex index = model()->index(0, 0); index.isValid() && rows < m_maxRowsWanted; index = indexBelow(index))
        ++rows;
    return {200, rows * rowHeight()};
}

QSize RowView::minimumSizeHint() const
{
    return {100, std::min(sizeHint().height(), 2 * rowHeight())};
}

void RowView::showCurrent(const QModelIndex &index)
{
    setCurrentIndex(index);
    if (index.isValid())
        scrollTo(index);
    else
        clearSelection();
}

void RowView::keyPressEvent(QKeyEvent *event)
{
    const QModelIndex before = currentIndex();
    if (const QString name = before.data(NameRole).toString(); event == QKeySequence::Copy && !name.isEmpty())
        return QGuiApplication::clipboard()->setText(name);
    QTreeView::keyPressEvent(event);
    if (currentIndex().isValid() && currentIndex() != before)
        Q_EMIT chosen(currentIndex());
}

void RowView::contextMenuEvent(QContextMenuEvent *event)
{
    const QModelIndex index = event->reason() == QContextMenuEvent::Mouse ? indexAt(event->pos()) : currentIndex();
    const QString name = index.data(NameRole).toString();
    if (name.isEmpty())
        return event->ignore();
    auto *menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("Copy Name"), [name] { QGuiApplication::clipboard()->setText(name); });
    menu->popup(event->globalPos());
}

void RowView::drawRow(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const
{
    const QRect row(6, option.rect.y(), viewport()->width() - 12, option.rect.height());
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    const bool selected = selectionModel()->isSelected(index);
    if (selected || (viewport()->underMouse() && row.contains(viewport()->mapFromGlobal(QCursor::pos())))) {
        painter->setBrush(colorOf(selected ? Chrome::Selected : Chrome::Hover));
        painter->drawRoundedRect(row, 5, 5);
    }

    // However deep a row lies, some of its text stays in sight.
    const int indent = std::min(visualRect(index).x(), row.width() / 2);
    const double firstLine = row.y() + (m_detail == Detail::Below ? 13 : row.height() / 2.0);
    int left = index.parent().isValid() ? indent + 12 : 14;
    if (const auto mark = index.data(MarkRole).value<QColor>(); mark.isValid()) {
        painter->setBrush(mark);
        painter->drawRoundedRect(QRectF(left, firstLine - 4, 8, 8), 2, 2);
        left += 14;
    }
    if (index.parent().isValid() && model()->hasChildren(index))
        drawChevron(*painter, {indent + 2.0, firstLine}, isExpanded(index));
    const int right = row.right() - (indexWidget(index) ? indexWidget(index)->sizeHint().width() : 6);
    drawTexts(*painter, QRect(QPoint(left, row.top()), QPoint(right, row.bottom())), index);
    painter->restore();
}

void RowView::drawTexts(QPainter &painter, const QRect &room, const QModelIndex &index) const
{
    const QString title = index.data().toString();
    const QString detail = index.data(DetailRole).toString();
    const QFont titleFont = sansFont(13, index.data(StrongRole).toBool() ? QFont::DemiBold : QFont::Normal);
    // Names differ at their ends as often as at their starts.
    const Qt::TextElideMode cut = index.data(NameRole).toString().isEmpty() ? Qt::ElideRight : Qt::ElideMiddle;
    if (m_detail == Detail::Below) {
        drawElided(painter, room.adjusted(0, 4, 0, -20), title, titleFont, Color::Text, Qt::AlignLeft, cut);
        drawElided(painter, room.adjusted(0, 22, 0, -4), detail, sansFont(11), Color::MutedText);
        return;
    }
    const QRect rest =
        room.adjusted(drawElided(painter, room, title, titleFont, Color::Text, Qt::AlignLeft, cut) + 10, 0, 0, 0);
    if (rest.width() >= std::min(60, QFontMetrics(sansFont(11)).horizontalAdvance(detail)))
        drawElided(painter, rest, detail, sansFont(11), Color::MutedText, Qt::AlignRight);
}

class RowList::Model : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void reset(size_t count, std::function<Row(int)> row)
    {
        beginResetModel();
        m_count = static_cast<int>(count);
        m_row = std::move(row);
        endResetModel();
    }

    int rowCount(const QModelIndex &parent) const override { return parent.isValid() ? 0 : m_count; }
    QVariant data(const QModelIndex &index, int role) const override
    {
        return index.isValid() ? m_row(index.row()).data(role) : QVariant();
    }

private:
    int m_count = 0;
    std::function<Row(int)> m_row;
};

RowList::RowList(Detail detail) : RowView(detail), m_model(new Model(this))
{
    setModel(m_model);
}

void RowList::paintEvent(QPaintEvent *event)
{
    RowView::paintEvent(event);
    if (count() == 0) {
        QPainter painter(viewport());
        drawElided(painter, QRect(14, 0, width(), 24), m_placeholder, sansFont(12), Color::MutedText);
    }
}

void RowList::setRows(size_t count, std::function<Row(int)> row)
{
    m_model->reset(count, std::move(row));
    updateGeometry();
}

} // namespace switchyard::ui
