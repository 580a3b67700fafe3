#include "core/debug/beam_picture.h"

#include "core/diagram/text_metrics.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

using namespace diagram;

constexpr Font headingFont{11.5, 600};
constexpr Font noteFont{10.5};
constexpr Font wordFont{11, 500};
constexpr Font scoreFont{9};

constexpr double margin = 16;
/// From the top of a part to its first row: a heading, and the numbers of the steps.
constexpr double headHeight = 42;
constexpr double gutterWidth = 46;
constexpr double linkRoom = 38;
constexpr double partGap = 30;
constexpr double sequenceHeight = 22;
constexpr int maxSteps = 120;
constexpr int maxBeams = 32;

/// A stretch of steps or of beams.
struct Range {
    int first = 0;
    int end = 0;

    int count() const { return end - first; }
    bool contains(int64_t index) const { return index >= first && index < end; }
};

Range rangeAround(int focus, int count, int most)
{
    const int first = std::clamp(focus - most / 2, 0, std::max(0, count - most));
    return {first, std::min(count, first + most)};
}

std::string scoreText(double score)
{
    return std::abs(score) < 1000 ? fmt::format("{:.2f}", score) : fmt::format("{:.2g}", score);
}

RoundedBox cellBox(const Rect &rect, CellState state)
{
    switch (state) {
    case CellState::Live:
        return {.rect = rect, .radius = 5, .fill = {Color::Math}, .border = {Color::CardBorder}};
    case CellState::Finished:
        return {.rect = rect,
                .radius = std::min(rect.height / 2, 11.0),
                .fill = {Color::Data},
                .border = {Color::Added, 0.6F}};
    default:
        return {.rect = rect, .radius = 5, .fill = {Color::Card}, .border = {Color::CardBorder}, .dashed = true};
    }
}

Curve line(Point from, Point to, Color color, double width)
{
    return {{from, from, to, to}, color, false, width};
}

void addCross(std::vector<Primitive> &primitives, Point centre, Color color)
{
    primitives.emplace_back(line(centre + Point{-3, -3}, centre + Point{3, 3}, color, 1.4));
    primitives.emplace_back(line(centre + Point{-3, 3}, centre + Point{3, -3}, color, 1.4));
}

RoundedBox endMark(Point centre)
{
    return {.rect = {centre.x - 4, centre.y - 4, 8, 8}, .radius = 4, .fill = {Color::Added}, .border = {Color::Card}};
}

/// The columns and rows of one part.
struct Grid {
    Point corner;
    /// Of each step on show, from the corner.
    std::vector<double> lefts;
    std::vector<double> widths;
    double cellHeight = 0;
    double rowPitch = 0;
    Extent size;
};

class BeamPainter {
public:
    BeamPainter(const BeamLattice &lattice, const BeamView &view)
        : m_lattice(lattice),
          m_moves(std::clamp<int>(view.moves.value_or(INT32_MAX), 0, static_cast<int>(lattice.walk().size())))
    {
        if (view.moves && m_moves > 0)
            m_current = lattice.walk()[m_moves - 1];
        m_beam = m_current ? m_current->target.beam : view.beam;
        const CellPlace focus = m_current ? CellPlace{m_current->target.step, m_current->source}
                                          : lattice.fault().value_or(CellPlace{view.step.value_or(0)});
        m_steps = rangeAround(focus.step, lattice.stepCount(), maxSteps);
        m_beams = rangeAround(focus.beam, lattice.beamCount(), maxBeams);
        m_scored = m_steps.count() > 0 && m_beams.count() > 0 && lattice.raw({}).score;
        m_markedStep = view.step;
        arrange(view.width);
    }

    BeamPicture paint()
    {
        for (const Grid *grid : {&m_reorderedGrid, &m_rawGrid, &m_latticeGrid})
            addStepMark(*grid);
        addHead(m_latticeGrid, "Lattice", latticeNote(), true);
        addHead(m_rawGrid, "Raw", "as recorded", m_rawGrid.corner.y != m_latticeGrid.corner.y);
        addHead(m_reorderedGrid, "Reordered", hasHypotheses() ? "the results, best first" : "along the parents",
                m_reorderedGrid.corner.y != m_rawGrid.corner.y);
        for (const bool onPath : {false, true})
            forEachPlace([&](CellPlace place) { addLink(place, onPath); });
        forEachPlace([&](CellPlace place) {
            addLatticeCell(place);
            addRawCell(place);
            addReorderedCell(place);
        });
        addFinalScores();
        addFoot(m_reorderedGrid.corner.y + m_reorderedGrid.size.height + 14);
        return std::move(m_result);
    }

private:
    bool hasHypotheses() const { return !m_lattice.hypotheses().empty(); }

    template <class Visit>
    void forEachPlace(Visit visit) const
    {
        for (int step = m_steps.first; step < m_steps.end; ++step) {
            for (int beam = m_beams.first; beam < m_beams.end; ++beam)
                visit(CellPlace{step, beam});
        }
    }

    Grid makeGrid(bool isLattice, double rowPitch) const
    {
        Grid grid{.widths = std::vector<double>(m_steps.count(), isLattice ? 34 : 26),
                  .cellHeight = isLattice && m_scored ? 32 : sequenceHeight,
                  .rowPitch = rowPitch};
        forEachPlace([&](CellPlace place) {
            const LatticeCell &cell = m_lattice.raw(place);
            double &width = grid.widths[place.step - m_steps.first];
            width = std::max({width, textWidth(cell.text, wordFont) + 14,
                              textWidth(m_lattice.reordered(place).text, wordFont) + 14,
                              isLattice && cell.score ? textWidth(scoreText(*cell.score), scoreFont) + 14 : 0});
        });
        double x = 0;
        for (const double width : grid.widths) {
            grid.lefts.push_back(x);
            grid.size.width = x + width;
            x += width + (isLattice ? linkRoom : 4);
        }
        grid.size = {std::max(grid.size.width, isLattice ? 260.0 : 170.0), headHeight + rowPitch * m_beams.count()};
        return grid;
    }

    void arrange(double maxWidth)
    {
        const double left = margin + gutterWidth;
        m_latticeGrid = makeGrid(true, m_scored ? 42 : 32);
        m_latticeGrid.corner = {left, margin - 4};
        m_rawGrid = makeGrid(false, m_latticeGrid.rowPitch);
        const double pairWidth = 2 * m_rawGrid.size.width + partGap;
        if (left + m_latticeGrid.size.width + partGap + pairWidth + margin <= maxWidth) {
            m_rawGrid.corner = m_latticeGrid.corner + Point{m_latticeGrid.size.width + partGap, 0};
        } else {
            m_rawGrid = makeGrid(false, sequenceHeight + 5);
            m_rawGrid.corner = m_latticeGrid.corner + Point{0, m_latticeGrid.size.height + 12};
        }
        m_reorderedGrid = m_rawGrid;
        const bool beside = left + pairWidth + margin <= std::max(maxWidth, m_latticeGrid.size.width);
        m_reorderedGrid.corner =
            m_rawGrid.corner
            + (beside ? Point{m_rawGrid.size.width + partGap, 0} : Point{0, m_rawGrid.size.height + 12});
    }

    Rect rectOf(const Grid &grid, CellPlace place) const
    {
        const int column = place.step - m_steps.first;
        const double top =
            headHeight + grid.rowPitch * (place.beam - m_beams.first) + (grid.rowPitch - grid.cellHeight) / 2;
        return Rect{grid.lefts[column], std::floor(top), grid.widths[column], grid.cellHeight}.movedBy(grid.corner);
    }

    void add(Element element, std::optional<BeamPicture::Cell> cell = {})
    {
        Extent &size = m_result.picture.size;
        size = {std::max(size.width, element.bounds.right() + margin),
                std::max(size.height, element.bounds.bottom() + margin)};
        m_result.picture.elements.push_back(std::move(element));
        m_result.cells.push_back(cell);
    }

    /// Returns the right end.
    double addText(const std::string &text, Point position, const Font &font, Color color,
                   Anchor anchor = Anchor::Start)
    {
        const double width = textWidth(text, font);
        const Rect bounds{position.x - (anchor == Anchor::Middle ? width / 2 : 0), position.y - font.size, width,
                          font.size + 3};
        add({.kind = ElementKind::Row, .bounds = bounds, .primitives = {TextRun{text, position, font, anchor, color}}});
        return bounds.right();
    }

    std::string latticeNote() const
    {
        std::string note = counted(m_lattice.stepCount(), "step") + ", " + counted(m_lattice.beamCount(), "beam");
        if (m_lattice.batchCount() > 1)
            note += fmt::format(", batch entry {}", m_lattice.batchEntry());
        if (m_steps.count() < m_lattice.stepCount() || m_beams.count() < m_lattice.beamCount())
            note += "; only a part is shown";
        return note;
    }

    void addHead(const Grid &grid, const std::string &title, const std::string &note, bool namesBeams)
    {
        const double end = addText(title, grid.corner + Point{0, 14}, headingFont, Color::Text);
        addText(note, {end + 8, grid.corner.y + 14}, noteFont, Color::MutedText);
        const double baseline = grid.corner.y + headHeight - 5;
        for (int column = 0; column < m_steps.count(); ++column) {
            addText(std::to_string(m_steps.first + column),
                    {grid.corner.x + grid.lefts[column] + grid.widths[column] / 2, baseline}, noteFont,
                    Color::MutedText, Anchor::Middle);
        }
        if (!namesBeams || m_steps.count() == 0)
            return;
        addText("step", {margin - 4, baseline}, noteFont, Color::MutedText);
        for (int beam = m_beams.first; beam < m_beams.end; ++beam) {
            const double middle = rectOf(grid, {m_steps.first, beam}).center().y;
            addText("beam " + std::to_string(beam), {margin - 4, baselineFor(middle, noteFont)}, noteFont,
                    Color::MutedText);
        }
    }

    void addStepMark(const Grid &grid)
    {
        if (!m_markedStep || !m_steps.contains(*m_markedStep) || m_beams.count() == 0)
            return;
        const Rect top = rectOf(grid, {*m_markedStep, m_beams.first});
        const Rect band = Rect{top.x, grid.corner.y + headHeight - 15, top.width, 0}
                              .united(rectOf(grid, {*m_markedStep, m_beams.end - 1}))
                              .grownBy(&grid == &m_latticeGrid ? 4 : 2);
        m_result.current = static_cast<int>(m_result.cells.size());
        add({.kind = ElementKind::Row,
             .bounds = band,
             .primitives = {
                 RoundedBox{.rect = band, .radius = 7, .fill = {Color::Current, 0.22F}, .border = {Color::Current}}}});
    }

    /// Whether the walk of the chosen beam has been through a cell of the lattice.
    bool isOnPath(CellPlace place) const
    {
        if (m_beam < 0 || m_beam >= m_lattice.beamCount())
            return false;
        const SequenceCell &cell = m_lattice.reordered({place.step, m_beam});
        return cell.source == place.beam && cell.move < m_moves;
    }

    void addLink(CellPlace place, bool onPath)
    {
        const LatticeCell &cell = m_lattice.raw(place);
        if (place.step == m_steps.first || cell.state == CellState::Padded || isOnPath(place) != onPath)
            return;
        const Rect rect = rectOf(m_latticeGrid, place);
        const Point from{rect.x, rect.center().y};
        Element link{.kind = ElementKind::Edge, .faded = !cell.survives && !cell.badParent};
        link.tooltip = "parent " + std::to_string(cell.parent);
        if (!m_beams.contains(cell.parent)) {
            const Color color = cell.badParent ? Color::Fault : Color::Edge;
            link.bounds = {from.x - 30, from.y - 14, 30, 18};
            link.primitives = {line(from, from - Point{22, 0}, color, cell.survives ? 2 : lineWidth),
                               TextRun{shortened(std::to_string(cell.parent), 4) + "?",
                                       from - Point{5, 5},
                                       {10, 600},
                                       Anchor::End,
                                       color}};
        } else {
            const Rect parent = rectOf(m_latticeGrid, {place.step - 1, static_cast<int>(cell.parent)});
            const Point to{parent.right(), parent.center().y};
            const Point reach{linkRoom * 0.5, 0};
            link.bounds = Rect{from.x, from.y - 2, 0, 4}.united({to.x, to.y - 2, 0, 4});
            link.primitives = {Curve{
                {from, from - reach, to + reach, to}, onPath ? Color::Accent : Color::Edge, false, onPath ? 2.2 : 1.3}};
        }
        add(std::move(link));
    }

    static Element cellElement(const Rect &rect, const std::string &text, CellState state, Color outline, bool current)
    {
        Element element{.bounds = rect};
        RoundedBox box = cellBox(rect, state);
        if (current)
            element.primitives.emplace_back(
                RoundedBox{.rect = rect.grownBy(3), .radius = box.radius + 3, .fill = {Color::Current}});
        if (outline != Color::None)
            box.border = {outline};
        element.primitives.emplace_back(box);
        element.primitives.emplace_back(TextRun{text,
                                                {rect.center().x, baselineFor(rect.y + sequenceHeight / 2, wordFont)},
                                                wordFont,
                                                Anchor::Middle,
                                                state == CellState::Padded ? Color::MutedText : Color::Text});
        return element;
    }

    std::string tooltipOf(CellPlace place) const
    {
        const LatticeCell &cell = m_lattice.raw(place);
        std::string text = fmt::format("{}\nstep {}, beam {}", cell.text, place.step, place.beam);
        if (place.step > 0)
            text += fmt::format(", parent {}", cell.parent);
        if (cell.score)
            text += fmt::format(", score {:.6g}", *cell.score);
        if (cell.badParent)
            text +=
                cell.survives ? "\nIts parent is not a beam." : "\nIts parent is not a beam, but no trace follows it.";
        else if (cell.precedesEnd)
            text += "\nA result ends here: the next step chose the end token after it.";
        else if (cell.fellOut)
            text += "\nIt fell out here: no beam of the next step continues it.";
        return text;
    }

    void addLatticeCell(CellPlace place)
    {
        const LatticeCell &cell = m_lattice.raw(place);
        const Rect rect = rectOf(m_latticeGrid, place);
        const bool current = m_current && place == CellPlace{m_current->target.step, m_current->source};
        const Color outline = cell.badParent ? Color::Fault : isOnPath(place) ? Color::Accent : Color::None;
        Element element = cellElement(rect, cell.text, cell.state, outline, current);
        if (!cell.survives && cell.state != CellState::Padded) {
            std::get<RoundedBox>(element.primitives[0]).fill = {Color::Card};
            std::get<TextRun>(element.primitives[1]).color = Color::MutedText;
        }
        if (cell.score)
            element.primitives.emplace_back(TextRun{scoreText(*cell.score),
                                                    {rect.center().x, rect.bottom() - 5},
                                                    scoreFont,
                                                    Anchor::Middle,
                                                    Color::MutedText});
        if (cell.fellOut)
            addCross(element.primitives, {rect.right() + 7, rect.center().y}, Color::Else);
        if (cell.precedesEnd)
            element.primitives.emplace_back(endMark({rect.right() - 1, rect.y + 1}));
        element.tooltip = tooltipOf(place);
        if (current)
            m_result.current = static_cast<int>(m_result.cells.size());
        add(std::move(element), {{BeamPart::Lattice, place}});
    }

    void addRawCell(CellPlace place)
    {
        const LatticeCell &cell = m_lattice.raw(place);
        Element element = cellElement(rectOf(m_rawGrid, place), cell.text, cell.state,
                                      isOnPath(place) ? Color::Accent : Color::None, false);
        element.tooltip = tooltipOf(place);
        add(std::move(element), {{BeamPart::Raw, place}});
    }

    void addReorderedCell(CellPlace place)
    {
        const SequenceCell &cell = m_lattice.reordered(place);
        const Rect rect = rectOf(m_reorderedGrid, place);
        const bool pending = cell.move >= m_moves || (cell.move < 0 && cell.state == CellState::Live);
        Element element{.bounds = rect,
                        .primitives = {RoundedBox{.rect = rect, .radius = 5, .fill = {Color::Pill, 0.6F}}}};
        if (!pending) {
            element = cellElement(rect, cell.text, cell.state,
                                  place.beam == m_beam && cell.move >= 0 ? Color::Accent : Color::None,
                                  m_current && place == m_current->target);
        }
        if (cell.move >= 0)
            element.tooltip = m_lattice.describeMove(cell.move);
        add(std::move(element), {{BeamPart::Reordered, place}});
    }

    void addFinalScores()
    {
        for (int beam = m_beams.first; hasHypotheses() && m_steps.count() > 0 && beam < m_beams.end; ++beam) {
            const Rect last = rectOf(m_reorderedGrid, {m_steps.end - 1, beam});
            addText(scoreText(m_lattice.hypotheses()[beam].score),
                    {last.right() + 8, baselineFor(last.center().y, noteFont)}, noteFont, Color::MutedText);
        }
    }

    void addFoot(double top)
    {
        double x = margin + gutterWidth;
        const auto addKey = [&](std::vector<Primitive> sample, const std::string &meaning) {
            add({.kind = ElementKind::Row, .bounds = {x, top, 18, 12}, .primitives = std::move(sample)});
            x = addText(meaning, {x + 24, top + 10}, noteFont, Color::MutedText) + 16;
        };
        for (const auto &[state, meaning] :
             {std::pair{CellState::Live, "live"}, {CellState::Finished, "finished"}, {CellState::Padded, "padded"}}) {
            RoundedBox sample = cellBox({x, top, 18, 12}, state);
            sample.radius = state == CellState::Finished ? 6 : 3;
            addKey({sample}, meaning);
        }
        addKey(
            {RoundedBox{.rect = {x, top, 18, 12}, .radius = 3, .fill = {Color::Card}, .border = {Color::CardBorder}}},
            "in no final beam");
        std::vector<Primitive> cross;
        addCross(cross, {x + 14, top + 6}, Color::Else);
        addKey(cross, "fell out");
        if (hasHypotheses())
            addKey({endMark({x + 14, top + 6})}, "a result ends");
        if (m_beam >= 0 && m_beam < m_lattice.beamCount())
            addKey({line({x, top + 6}, {x + 18, top + 6}, Color::Accent, 2.2)},
                   "path of beam " + std::to_string(m_beam));
        if (m_lattice.fault())
            addText(m_lattice.describeFault(), {margin + gutterWidth, top + 34}, headingFont, Color::Fault);
    }

    const BeamLattice &m_lattice;
    const int m_moves;
    std::optional<WalkMove> m_current;
    std::optional<int> m_markedStep;
    int m_beam = 0;
    Range m_steps;
    Range m_beams;
    bool m_scored = false;
    Grid m_latticeGrid;
    Grid m_rawGrid;
    Grid m_reorderedGrid;
    BeamPicture m_result;
};

} // namespace

BeamPicture drawBeams(const BeamLattice &lattice, const BeamView &view)
{
    return BeamPainter(lattice, view).paint();
}

} // namespace switchyard
