#pragma once

#include "core/debug/value_series.h"
#include "ui/base/job.h"
#include "ui/debugger/heat_map_view.h"
#include "ui/debugger/vocabulary_file.h"

#include <QWidget>

class QLineEdit;
class QToolButton;

namespace switchyard::ui {

class GridView;
class SliceControls;

/// One slice of a tensor as a table beside a heat map, under the controls that say how it is shown.
class SliceView : public QWidget {
    Q_OBJECT

public:
    struct Content {
        /// The slice and the range stay while this does, even if the tensor grows.
        QString name;
        Tensor tensor;
        /// Elements that differ from it are marked.
        Tensor earlier;
        /// Set if the tensor is its stack.
        std::shared_ptr<const ValueSeries> series;
        /// Which of the series' entries the run is at; -1 for none.
        int currentEntry = -1;
        bool isEditable = false;
    };

    /// `leading` goes at the start of the row of controls, and `side` before the table.
    SliceView(VocabularyFile &vocabulary, QWidget *leading, QWidget *side);
    void setContent(Content content);
    const Tensor &tensor() const { return m_content.tensor; }

signals:
    void measured(const switchyard::TensorStatistics &statistics);
    /// It has gone from a heat map to an image, while in sight.
    void imageShown();
    /// The user typed over the element at a flat index.
    void edited(int64_t index, const QString &text);
    /// The user asked for the moment of one of the series' entries.
    void stepChosen(int64_t step);
    void failed(const switchyard::Diagnostic &error);

protected:
    void changeEvent(QEvent *event) override;

private:
    QWidget *makeRangeFields();
    void chooseAxes();
    void showSlice();
    HeatRange rangeOf(HeatRange whole) const;
    Words shownWords() const;
    void fillTable(HeatRange range);
    void markCurrentEntry();
    void goToEntryAt(QPoint cell);

    VocabularyFile &m_vocabulary;
    Content m_content;
    /// What the axes were chosen for.
    QString m_slicedName;
    /// The slice on show, which lags behind the controls while the job runs.
    Plane m_plane;
    Job m_job;

    SliceControls *m_slice;
    QToolButton *m_asWords;
    QToolButton *m_asImage;
    QLineEdit *m_low;
    QLineEdit *m_high;
    QWidget *m_range;
    GridView *m_table;
    HeatMapView *m_heatMap;
};

} // namespace switchyard::ui
