#include "ui/debugger/beams_view.h"

#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/picture_export.h"
#include "ui/file_dialogs.h"

#include <QSlider>

namespace switchyard::ui {

BeamsView::BeamsView()
    : m_tools(new QWidget), m_source(new ElidedLabel({}, "strong")), m_walkTools(new QWidget),
      m_entryLabel(makeLabel({}, "muted")), m_entry(new QSlider(Qt::Horizontal)), m_story(new ElidedLabel({}, "muted")),
      m_canvas(new Canvas)
{
    setObjectName("beams");

    m_story->setObjectName("beamStory");
    m_entry->setObjectName("batchEntry");
    m_entry->setAccessibleName(tr("Batch entry"));
    m_entry->setFixedWidth(90);

    QBoxLayout *tools = rowIn(m_walkTools, {}, 6);
    tools->addWidget(m_entryLabel);
    tools->addWidget(m_entry);
    tools->addWidget(makeButton(tr("Previous cell"), "link", [this] { walkBy(-1); }));
    tools->addWidget(makeButton(tr("Next cell"), "link", [this] { walkBy(1); }));
    tools->addWidget(makeButton(tr("Whole walk"), "link", [this] { walkTo(std::nullopt); }));
    tools->addWidget(m_story, 1);
    tools->addWidget(makeButton(tr("Export…"), "link", [this] { exportPicture(); }));
    QBoxLayout *heading = rowIn(m_tools, {}, 10);
    heading->addWidget(m_source);
    heading->addWidget(m_walkTools, 1);
    heading->addStretch();
    columnIn(this)->addWidget(m_canvas);

    connect(m_entry, &QSlider::valueChanged, this, &BeamsView::showEntry);
    connect(m_canvas, &Canvas::picked, this, &BeamsView::pick);
    for (const Job *job : {&m_reading, &m_drawing})
        connect(job, &Job::failed, this, [this](const Diagnostic &error) { setAbsent(toQt(error.text())); });
}

void BeamsView::setAbsent(const QString &reason)
{
    m_reading.cancel();
    m_drawing.cancel();
    m_search = {};
    m_lattice.reset();
    m_source->clear();
    m_walkTools->hide();
    m_canvas->setPicture(std::make_shared<diagram::DisplayList>());
    m_canvas->setPlaceholder(reason);
}

void BeamsView::setSearch(const QString &source, BeamSearch search)
{
    m_source->setText(QFontMetrics(sansFont()).elidedText(source, Qt::ElideLeft, 170));
    if (search == m_search)
        return;
    m_search = std::move(search);
    showEntry(0);
}

void BeamsView::setWords(Words words)
{
    m_words = std::move(words);
    if (m_search.tokens)
        showEntry(m_entry->value());
}

void BeamsView::setCurrentStep(std::optional<int> step)
{
    if (std::exchange(m_view.step, step) != step && m_lattice && !m_reading.isRunning())
        draw();
}

QRectF BeamsView::placeOf(CellPlace place) const
{
    const auto found = std::ranges::find_if(m_cells, [place](const std::optional<BeamPicture::Cell> &cell) {
        return cell && cell->part == BeamPart::Lattice && cell->place == place;
    });
    return found == m_cells.end() ? QRectF() : m_canvas->onScreen(static_cast<int>(found - m_cells.begin()));
}

void BeamsView::showEntry(int64_t entry)
{
    const auto read = [search = m_search, words = m_words, entry] {
        BeamSearch worded = search;
        if (words)
            worded.vocabulary = *words;
        return std::make_shared<const BeamLattice>(worded, entry);
    };
    m_reading.start(read, [this](std::shared_ptr<const BeamLattice> lattice) {
        m_lattice = std::move(lattice);
        const QSignalBlocker quiet(m_entry);
        m_entry->setMaximum(static_cast<int>(m_lattice->batchCount() - 1));
        m_entry->setValue(static_cast<int>(m_lattice->batchEntry()));
        m_entryLabel->setText(tr("batch entry %1").arg(m_lattice->batchEntry()));
        m_entry->setVisible(m_lattice->batchCount() > 1);
        m_entryLabel->setVisible(m_lattice->batchCount() > 1);
        m_walkTools->show();
        m_view = {.width = std::max(600.0, 1.15 * window()->width()), .step = m_view.step};
        m_isNew = true;
        draw();
    });
}

void BeamsView::walkBy(int distance)
{
    const auto count = static_cast<int>(m_lattice->walk().size());
    walkTo(std::clamp(m_view.moves.value_or(distance > 0 ? 0 : count + 1) + distance, 0, count));
}

void BeamsView::walkTo(std::optional<int> moves)
{
    m_view.moves = moves;
    draw();
}

void BeamsView::pick(int element)
{
    if (element == diagram::noElement || !m_cells[element] || !m_lattice)
        return;
    const auto [part, place] = *m_cells[element];
    Q_EMIT stepChosen(place.step);
    if (part == BeamPart::Reordered && m_lattice->reordered(place).move >= 0)
        return walkTo(m_lattice->reordered(place).move + 1);
    // Show the first final beam that runs through the cell.
    for (int beam = 0; beam < m_lattice->beamCount(); ++beam) {
        if (part == BeamPart::Reordered ? beam == place.beam
                                        : m_lattice->reordered({place.step, beam}).source == place.beam) {
            m_view.beam = beam;
            return walkTo(std::nullopt);
        }
    }
}

void BeamsView::draw()
{
    const bool blocked = !m_view.moves && m_lattice->fault();
    setKind(m_story, blocked ? "problem" : "muted");
    m_story->setText(blocked         ? toQt(m_lattice->describeFault())
                     : !m_view.moves ? tr("Beam %1: %2").arg(m_view.beam).arg(toQt(m_lattice->sentence(m_view.beam)))
                     : *m_view.moves == 0 ? tr("The walk starts from the last step.")
                                          : toQt(m_lattice->describeMove(*m_view.moves - 1)));
    m_drawing.start([lattice = m_lattice, view = m_view] { return drawBeams(*lattice, view); },
                    [this](BeamPicture drawn) {
                        m_cells = std::move(drawn.cells);
                        m_canvas->setPicture(std::make_shared<diagram::DisplayList>(std::move(drawn.picture)));
                        if (std::exchange(m_isNew, false)) {
                            m_canvas->showFirstView();
                            Q_EMIT heightWanted(qRound(m_canvas->scene().bounds().height()));
                        }
                        if (drawn.current != diagram::noElement)
                            m_canvas->bringIntoView({drawn.current});
                    });
}

void BeamsView::exportPicture()
{
    const StagePicture picture{"Beams", m_source->text().toStdString(), m_canvas->flattened()};
    const std::filesystem::path path = askPictureFile(this, "beams.svg");
    try {
        if (!path.empty())
            exportPictures({picture}, path);
    } catch (...) {
        Q_EMIT failed(describeCurrentException());
    }
}

} // namespace switchyard::ui
