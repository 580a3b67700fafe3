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
        /// Of a tensor, which is drawn as bands around the line.
        std::optional<Spread> spread;
    };

    Plot();
    /// They are spaced evenly.
    void setSeries(const QString &title, std::vector<Sample> samples);
    void setCurrent(int index);
    const std::vector<Sample> &samples() const { return m_samples; }

signals:
    void chosen(int index);

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override { mousePressEvent(event); }

private:
    QRectF area() const;
    QPointF pointOf(size_t index) const;
    double heightOf(double value) const;
    void paintBand(QPainter &painter, double Spread::*low, double Spread::*high, double opacity) const;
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
    /// The steps from `begin` up to `end`. A mark has no `end`.
    struct Span {
        int64_t begin = 0;
        int64_t end = 0;
        Color color = Color::Edge;
        QString toolTip;
    };

    TimelineBar();
    /// The spans are in order, and do not overlap.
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

} // namespace switchyard::ui
