#pragma once

#include "core/debug/beam_picture.h"
#include "ui/base/job.h"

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
    /// Says why there is no lattice.
    void setAbsent(const QString &reason);
    const BeamLattice *lattice() const { return m_lattice.get(); }
    /// Its row of buttons, which the caller places, and so owns.
    QWidget *tools() const { return m_tools; }

signals:
    void heightWanted(int height);
    void failed(const switchyard::Diagnostic &error);

private:
    void showEntry(int64_t entry);
    void walkTo(std::optional<int> moves);
    void walkBy(int distance);
    void draw(bool afresh);
    void pick(int element);
    void exportPicture();

    BeamSearch m_search;
    std::shared_ptr<const BeamLattice> m_lattice;
    BeamView m_view;
    std::vector<std::optional<BeamPicture::Cell>> m_cells;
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
