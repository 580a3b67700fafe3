#include "ui/debugger/slice_controls.h"

#include "ui/base/widgets.h"

#include <QMenu>
#include <QSlider>

namespace switchyard::ui {

SliceControls::SliceControls() : m_row(rowIn(this, {}, 6))
{
    // A tensor of many axes must not widen the window.
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void SliceControls::reset(const Dims &dims, int rowAxis, int columnAxis)
{
    m_dims = dims;
    m_rowAxis = rowAxis;
    m_columnAxis = columnAxis;
    m_hiddenAxis = -1;
    m_fixed = Dims(dims.size(), 0);
    build();
}

void SliceControls::setDims(const Dims &dims)
{
    if (std::exchange(m_dims, dims) == dims)
        return;
    for (size_t axis = 0; axis < dims.size(); ++axis)
        m_fixed[axis] = std::min(m_fixed[axis], std::max<int64_t>(dims[axis] - 1, 0));
    build();
}

void SliceControls::setHiddenAxis(int axis)
{
    if (axis >= 0)
        m_fixed[axis] = 0;
    if (std::exchange(m_hiddenAxis, axis) != axis)
        build();
}

void SliceControls::build()
{
    // They are deleted later, and must not be taken for the new ones until then.
    for (QSlider *old : findChildren<QSlider *>())
        old->setObjectName({});
    clearLayout(m_row);
    if (m_dims.size() <= 2 || elementCount(m_dims) == 0)
        return;
    for (int axis = 0; axis < std::ssize(m_dims); ++axis) {
        const bool isShown = axis == m_rowAxis || axis == m_columnAxis;
        if (axis == m_hiddenAxis || (!isShown && m_dims[axis] == 1))
            continue;
        const QString role = axis == m_rowAxis ? tr(": rows") : axis == m_columnAxis ? tr(": columns") : QString();
        QToolButton *button = makeButton(tr("axis %1").arg(axis) + role, isShown ? "quiet" : "link", {});
        auto *menu = new QMenu(button);
        menu->addAction(tr("Show as Rows"), this, [this, axis] { setAxis(m_rowAxis, m_columnAxis, axis); });
        menu->addAction(tr("Show as Columns"), this, [this, axis] { setAxis(m_columnAxis, m_rowAxis, axis); });
        connect(button, &QToolButton::clicked, menu,
                [button, menu] { menu->popup(button->mapToGlobal(button->rect().bottomLeft())); });
        m_row->addWidget(button);
        if (!isShown)
            addSlider(axis);
    }
    m_row->addStretch();
}

void SliceControls::addSlider(int axis)
{
    auto *slider = new QSlider(Qt::Horizontal);
    slider->setObjectName(QString("axis:%1").arg(axis));
    slider->setFixedWidth(90);
    slider->setMaximum(static_cast<int>(std::min<int64_t>(m_dims[axis] - 1, std::numeric_limits<int>::max())));
    slider->setValue(static_cast<int>(m_fixed[axis]));
    QLabel *index = makeLabel(QString::number(m_fixed[axis]));
    index->setMinimumWidth(24);
    connect(slider, &QSlider::valueChanged, this, [this, axis, index](int value) {
        index->setNum(value);
        m_fixed[axis] = value;
        Q_EMIT changed();
    });
    m_row->addWidget(slider);
    m_row->addWidget(index);
}

void SliceControls::setAxis(int &role, int &otherRole, int axis)
{
    if (otherRole == axis)
        otherRole = role;
    role = axis;
    build();
    Q_EMIT changed();
}

} // namespace switchyard::ui
