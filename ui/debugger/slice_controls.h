#pragma once

#include "core/views/tensor_summary.h"

#include <QWidget>

class QBoxLayout;

namespace switchyard::ui {

/// Chooses a slice of a tensor: the axes that are its rows and its columns, and an index on each other one.
class SliceControls : public QWidget {
    Q_OBJECT

public:
    SliceControls();
    /// Starts from the first slice along these two axes.
    void reset(const Dims &dims, int rowAxis, int columnAxis);
    /// For another shape of the same rank. It keeps the slice, as far as that shape has it.
    void setDims(const Dims &dims);
    /// An axis that is held at 0 and has no slider, as an image's channels are; -1 for none.
    void setHiddenAxis(int axis);

    const Dims &dims() const { return m_dims; }
    int rowAxis() const { return m_rowAxis; }
    int columnAxis() const { return m_columnAxis; }
    Plane plane() const { return {m_dims, m_rowAxis, m_columnAxis, m_fixed}; }

signals:
    /// The user chose another slice.
    void changed();

private:
    void build();
    void addSlider(int axis);
    void setAxis(int &role, int &otherRole, int axis);

    Dims m_dims;
    int m_rowAxis = 0;
    int m_columnAxis = 0;
    int m_hiddenAxis = -1;
    Dims m_fixed;
    QBoxLayout *m_row;
};

} // namespace switchyard::ui
