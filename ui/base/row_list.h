#pragma once

#include <QColor>
#include <QTreeView>

#include <functional>

namespace switchyard::ui {

/// A line of any list or tree in the window.
struct Row {
    QString title;
    QString detail;
    /// Of the mark before the title; none if invalid.
    QColor mark;
    bool strong = false;
    /// The whole name of what it stands for, to be pointed at and copied; "" if it has none.
    QString name;

    /// For a model's data().
    QVariant data(int role) const;
};

/// Shows a model of Rows, flat or a tree, and asks for no more height than they need.
class RowView : public QTreeView {
    Q_OBJECT

public:
    /// Where a row's detail goes.
    enum class Detail { Beside, Below };

    explicit RowView(Detail detail);
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;
    int rowHeight() const;
    void setMostRowsWanted(int rows) { m_maxRowsWanted = rows; }
    /// Marks a row, or none, without emitting chosen().
    void showCurrent(const QModelIndex &index);

signals:
    /// The user clicked a row or moved to it with the keys.
    void chosen(const QModelIndex &index);

protected:
    void drawRow(QPainter *painter, const QStyleOptionViewItem &option, const QModelIndex &index) const override;
    void keyPressEvent(QKeyEvent *event) override;
    void contextMenuEvent(QContextMenuEvent *event) override;

private:
    void drawTexts(QPainter &painter, const QRect &room, const QModelIndex &index) const;

    Detail m_detail;
    int m_maxRowsWanted = 14;
};

/// A flat list that formats only the rows on screen.
class RowList : public RowView {
public:
    explicit RowList(Detail detail);
    /// `row` must stay valid until the next call, so it should own what it reads.
    void setRows(size_t count, std::function<Row(int)> row);
    /// Shown while there are no rows.
    void setPlaceholder(const QString &text) { m_placeholder = text; }
    int count() const { return model()->rowCount(); }
    void showCurrentRow(int row) { showCurrent(model()->index(row, 0)); }

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    class Model;
    Model *m_model;
    QString m_placeholder;
};

} // namespace switchyard::ui
