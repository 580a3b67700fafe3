#pragma once

#include "core/views/tensor_summary.h"
#include "ui/base/job.h"

#include <QWidget>

class QBoxLayout;
class QLabel;

namespace switchyard::ui {

class GridView;
class HeatMapView;
class RowList;

/// One value at length: a slice as a table and a heat map, its statistics, and for a list its slots.
class TensorView : public QWidget {
    Q_OBJECT

public:
    TensorView();
    /// Elements that differ from `earlier` are marked. The slice stays while the shape does.
    void setTensor(const QString &name, const Tensor &tensor, const Tensor &earlier = {});
    /// Says why there is no value.
    void setAbsent(const QString &name, const QString &reason);

    /// Its heading and buttons, which the caller places, and so owns.
    QWidget *tools() const { return m_tools; }

signals:
    void failed(const switchyard::Diagnostic &error);

protected:
    void changeEvent(QEvent *event) override;

private:
    void showSlot(int slot);
    void present(const Tensor &tensor, const Tensor &earlier);
    void buildAxisControls();
    void setAxis(int &role, int &otherRole, int axis);
    void showSlice();
    void fillTable(double heatScale);
    void save();

    /// What was given, which may be a list.
    Tensor m_whole;
    Tensor m_wholeEarlier;
    /// What the table shows.
    Tensor m_tensor;
    Tensor m_earlier;
    int m_rowAxis = 0;
    int m_columnAxis = 0;
    Dims m_fixed;
    Plane m_plane;
    Job m_job;

    QWidget *m_tools;
    QLabel *m_name;
    QLabel *m_type;
    QLabel *m_statistics;
    QBoxLayout *m_axes;
    QWidget *m_buttons;
    RowList *m_slots;
    GridView *m_table;
    HeatMapView *m_heatMap;
};

} // namespace switchyard::ui
