#pragma once

#include <QFrame>

class QBoxLayout;

namespace switchyard::ui {

/// A tool bar of three parts in a row. When it is too narrow for that, the middle one moves to a second row.
class WrappingBar : public QFrame {
public:
    WrappingBar(QWidget *left, QWidget *middle, QWidget *right);
    QSize minimumSizeHint() const override;

protected:
    bool event(QEvent *event) override;

private:
    void arrange();

    QWidget *m_left;
    QWidget *m_middle;
    QWidget *m_right;
    QBoxLayout *m_firstRow;
    QBoxLayout *m_secondRow;
};

} // namespace switchyard::ui
