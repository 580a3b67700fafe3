#pragma once

#include "core/views/tensor_summary.h"

#include <QWidget>

#include <functional>

namespace switchyard::ui {

/// The values at the two ends of a colour bar. A value beyond an end has that end's colour.
struct HeatRange {
    double low = 0;
    double high = 0;
};

/// Blue above zero and orange below, stronger with the magnitude; red if not finite. In a range on one side of zero,
/// the end that is nearer to zero has no colour.
QColor heatColor(double value, HeatRange range);

/// A slice of a tensor as coloured square cells or as an image, with a colour bar and the value under the pointer.
class HeatMapView : public QWidget {
    Q_OBJECT

public:
    struct Picture {
        /// The slice. The map has fewer cells if that is large.
        Plane plane;
        HeatMap map;
        HeatRange range;
        /// One for each cell of the map, to show in place of its colour; or none.
        std::vector<uint32_t> pixels;
        /// Says where an element lies and what it is, given its flat index.
        std::function<QString(int64_t)> describe;
    };

    HeatMapView();
    void setPicture(Picture picture);
    /// Rings these columns and rows of the slice; an empty one rings none.
    void setMarked(QRect cells);

    const Picture &picture() const { return m_picture; }
    QRect marked() const { return m_marked; }
    /// Where columns and rows of the slice lie in the widget.
    QRectF placeOf(QRect cells) const;
    /// What it says of the element under the pointer.
    QString readout() const;

signals:
    /// A column and a row of the slice.
    void pointed(QPoint cell);
    void activated(QPoint cell);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void mouseDoubleClickEvent(QMouseEvent *event) override;
    void leaveEvent(QEvent *event) override;

private:
    QRectF area() const;
    /// The cell of a grid of this size that lies at a position.
    std::optional<QPoint> cellAt(QPointF position, QSize grid) const;
    QSize sliceSize() const;
    void paintGrid(QPainter &painter) const;
    void paintNumbers(QPainter &painter) const;
    void paintColorBar(QPainter &painter) const;

    Picture m_picture;
    QImage m_image;
    QRect m_marked;
    std::optional<QPointF> m_pointer;
};

} // namespace switchyard::ui
