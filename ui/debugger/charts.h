#pragma once

#include "core/views/tensor_summary.h"
#include "ui/base/theme.h"

#include <QWidget>

namespace switchyard::ui {

/// A value over the iterations of a loop.
class Plot : public QWidget {
    Q_OBJECT

public:
    struct Sample {
        int64_t iteration = 0;
        /// One that is not finite is marked. Like a missing one, it breaks the line.
        std::optional<double> value;
    };

    Plot();
    /// They are spaced evenly.
    void setSeries(const QString &title, std::vector<Sample> samples);
    void setCurrent(int index);

signals:
    void chosen(int index);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override { mousePressEvent(event); }

private:
    QRectF area() const;
    QPointF pointOf(size_t index) const;
    void paintLine(QPainter &painter) const;

    QString m_title;
    std::vector<Sample> m_samples;
    double m_low = 0;
    double m_high = 1;
    int m_current = -1;
};

/// A whole run as a bar, to scrub through.
class TimelineBar : public QWidget {
    Q_OBJECT

public:
    /// The steps from `begin` up to `end`. A mark has only a `begin`.
    struct Span {
        int64_t begin = 0;
        int64_t end = 0;
        Color color = Color::Edge;
        QString toolTip;
    };

    TimelineBar();
    /// Both lists are in order, and spans do not overlap.
    void setRun(int64_t length, std::vector<Span> spans, std::vector<Span> marks);
    void setPosition(int64_t step);
    int64_t position() const { return m_position; }

signals:
    void scrubbed(int64_t step);

protected:
    bool event(QEvent *event) override;
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override { mousePressEvent(event); }
    void mouseReleaseEvent(QMouseEvent *event) override;
    void keyPressEvent(QKeyEvent *event) override;

private:
    double xOf(int64_t step) const;
    int64_t stepAt(double x) const;
    void paintSpans(QPainter &painter) const;

    int64_t m_length = 0;
    int64_t m_position = 0;
    /// Where the handle is held, which the run may not have reached yet.
    std::optional<int64_t> m_held;
    std::vector<Span> m_spans;
    std::vector<Span> m_marks;
};

/// Blue above zero and orange below, stronger with the magnitude as a part of `scale`; red if not finite.
QColor heatColor(double value, double scale);

class HeatMapView : public QWidget {
    Q_OBJECT

public:
    HeatMapView();
    void setMap(HeatMap map, double scale);

signals:
    /// As parts of the width and the height, from 0 up to 1.
    void pointed(QPointF place);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override { mousePressEvent(event); }

private:
    QRectF area() const;

    QImage m_image;
};

} // namespace switchyard::ui
