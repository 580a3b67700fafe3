#include "ui/base/wrapping_bar.h"

#include "ui/base/widgets.h"

#include <QEvent>

namespace switchyard::ui {
namespace {

constexpr QMargins margins = {8, 0, 12, 0};
constexpr int spacing = 8;
constexpr int oneRowHeight = 45;
constexpr int twoRowsHeight = 72;

int widthOf(const QWidget *part)
{
    return part->isHidden() ? 0
                            : (part->minimumWidth() > 0 ? part->minimumWidth() : part->sizeHint().width()) + spacing;
}

} // namespace

WrappingBar::WrappingBar(QWidget *left, QWidget *middle, QWidget *right)
    : m_left(left), m_middle(middle), m_right(right), m_firstRow(rowIn(nullptr, {}, spacing)),
      m_secondRow(rowIn(nullptr))
{
    setKind(this, "bar");
    setFixedHeight(oneRowHeight);
    QBoxLayout *column = columnIn(this);
    column->setContentsMargins(margins);
    column->setSizeConstraint(QLayout::SetNoConstraint);
    column->addLayout(m_firstRow);
    column->addLayout(m_secondRow);
    m_firstRow->addWidget(left);
    m_firstRow->addWidget(middle);
    m_firstRow->addStretch(1);
    m_firstRow->addWidget(right, 100);
}

QSize WrappingBar::minimumSizeHint() const
{
    return {margins.left() + margins.right() + std::max(widthOf(m_left) + widthOf(m_right), widthOf(m_middle)), 0};
}

bool WrappingBar::event(QEvent *event)
{
    if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest)
        arrange();
    return QFrame::event(event);
}

void WrappingBar::arrange()
{
    const bool wraps =
        !m_middle->isHidden()
        && width() < margins.left() + margins.right() + widthOf(m_left) + widthOf(m_middle) + widthOf(m_right);
    if (wraps == (m_secondRow->count() > 0))
        return;
    (wraps ? m_firstRow : m_secondRow)->removeWidget(m_middle);
    if (wraps)
        m_secondRow->addWidget(m_middle, 0, Qt::AlignLeft);
    else
        m_firstRow->insertWidget(1, m_middle);
    layout()->setContentsMargins(margins + QMargins(0, wraps ? 4 : 0, 0, 0));
    setFixedHeight(wraps ? twoRowsHeight : oneRowHeight);
}

} // namespace switchyard::ui
