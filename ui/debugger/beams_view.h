#pragma once

#include "core/debug/beam_picture.h"
#include "ui/base/job.h"
#include "ui/debugger/vocabulary_file.h"

#include <QWidget>

class QLabel;
class QSlider;

namespace switchyard::ui {

class Canvas;

/// The lattice of a beam search, with the walk back through it to be stepped a cell at a time.
class BeamsView : public QWidget {
    Q_OBJECT

public:
    BeamsView();
    /// `source` says where it came from. The walk and the batch entry stay while the search is the same.
    void setSearch(const QString &source, BeamSearch search);
    /// They replace the search's own, unless they are null.
    void setWords(Words words);
    /// Marks the step that the debugger stands in.
    void setCurrentStep(std::optional<int> step);
    std::optional<int> currentStep() const { return m_view.step; }
    /// Says why there is no lattice.
    void setAbsent(const QString &reason);
    const BeamLattice *lattice() const { return m_lattice.get(); }
    /// Where a cell of the lattice is on the canvas.
    QRectF placeOf(CellPlace place) const;
    /// Its row of buttons, which the caller places, and so owns.
    QWidget *tools() const { return m_tools; }

signals:
    /// The user picked a cell of this step.
    void stepChosen(int step);
    void heightWanted(int height);
    void failed(const switchyard::Diagnostic &error);

private:
    void showEntry(int64_t entry);
    void walkTo(std::optional<int> moves);
    void walkBy(int distance);
    void draw();
    void pick(int element);
    void exportPicture();

    BeamSearch m_search;
    Words m_words;
    std::shared_ptr<const BeamLattice> m_lattice;
    BeamView m_view;
    std::vector<std::optional<BeamPicture::Cell>> m_cells;
    /// The lattice has not been drawn yet, so its picture starts from the first view.
    bool m_isNew = false;
    Job m_reading;
    Job m_drawing;

    QWidget *m_tools;
    QLabel *m_source;
    QWidget *m_walkTools;
    QLabel *m_entryLabel;
    QSlider *m_entry;
    QLabel *m_story;
    Canvas *m_canvas;
};

} // namespace switchyard::ui
