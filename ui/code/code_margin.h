#pragma once

#include <QWidget>

namespace switchyard::ui {

class CodeView;

/// The strip beside the code: breakpoints and the run's arrow, line numbers, and the handles that fold blocks.
class CodeMargin : public QWidget {
public:
    explicit CodeMargin(CodeView &view);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent *event) override;
    void mousePressEvent(QMouseEvent *event) override;
    void mouseMoveEvent(QMouseEvent *event) override;
    void leaveEvent(QEvent *event) override;
    void contextMenuEvent(QContextMenuEvent *event) override;

private:
    std::optional<int> lineAt(double y) const;
    bool isOnHandles(double x) const;
    void paintBreakpoint(QPainter &painter, int line, QPointF center) const;

    CodeView &m_view;
    /// The line on which a click would put a breakpoint.
    std::optional<int> m_hovered;
};

} // namespace switchyard::ui
