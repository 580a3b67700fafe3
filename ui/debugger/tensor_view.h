#pragma once

#include "ui/debugger/slice_view.h"

class QLabel;

namespace switchyard::ui {

class RowList;
class Segments;

/// One value at length, as it is now or over the iterations of its loop: its slices, its statistics, and for a list
/// its slots.
class TensorView : public QWidget {
    Q_OBJECT

public:
    /// What a run knows of the tensor.
    struct InRun {
        /// What it was an iteration ago. Elements that differ from that are marked.
        Tensor earlier;
        bool isEditable = false;
        bool isChanged = false;
    };

    explicit TensorView(VocabularyFile &vocabulary);
    /// The slice stays while the name does.
    void setTensor(const QString &name, const Tensor &tensor) { setTensor(name, tensor, InRun()); }
    void setTensor(const QString &name, const Tensor &tensor, const InRun &inRun);
    /// Shows the series' stack. `currentEntry` is the one that the run is at, or -1.
    void setSeries(const QString &name, std::shared_ptr<const ValueSeries> series, int currentEntry);
    /// Says why there is no value.
    void setAbsent(const QString &name, const QString &reason);

    /// Whether the user may choose between the present value and the series.
    void offerSeries(bool isOffered);
    bool wantsSeries() const;
    /// Its heading and buttons, which the caller places, and so owns.
    QWidget *tools() const { return m_tools; }

signals:
    void wantsSeriesChanged();
    /// It has begun to show a picture that needs more height than a table does.
    void roomWanted();
    /// The user typed over the element at a flat index.
    void edited(int64_t index, const QString &text);
    /// The user wants to give the whole tensor another value.
    void changeRequested();
    void stepChosen(int64_t step);
    void failed(const switchyard::Diagnostic &error);

private:
    void setName(const QString &name);
    void showSlot(int slot);
    void present(SliceView::Content content);
    void save();

    QString m_fullName;
    /// What was given, which may be a list.
    Tensor m_whole;
    InRun m_inRun;

    QWidget *m_tools;
    QLabel *m_name;
    QLabel *m_type;
    QLabel *m_statistics;
    QWidget *m_buttons;
    QToolButton *m_change;
    Segments *m_time;
    RowList *m_slots;
    SliceView *m_slices;
};

} // namespace switchyard::ui
