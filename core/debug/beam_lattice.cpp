#include "core/debug/beam_lattice.h"

#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

constexpr int64_t maxCells = 4'000'000;
constexpr size_t maxWordLength = 18;

std::string wordFor(const BeamSearch &search, int64_t token)
{
    const bool known = token >= 0 && token < std::ssize(search.vocabulary);
    return known ? shortened(printable(search.vocabulary[token]), maxWordLength) : std::to_string(token);
}

/// The elements of the tokens in each cell.
int64_t depthOf(const BeamSearch &search)
{
    return search.tokens.size() / search.parents.size();
}

/// The token of a cell that holds one whole number.
std::optional<int64_t> tokenAt(const BeamSearch &search, int64_t cell)
{
    const DType dtype = search.tokens.dtype();
    if (depthOf(search) != 1 || !(isInteger(dtype) || isFloat(dtype)))
        return std::nullopt;
    if (dtype == DType::Int64)
        return search.tokens.values<int64_t>()[cell];
    const double value = search.tokens.toDouble(cell);
    return value == std::trunc(value) && std::abs(value) < 1e15 ? std::optional(static_cast<int64_t>(value))
                                                                : std::nullopt;
}

std::string textAt(const BeamSearch &search, int64_t cell)
{
    if (const std::optional<int64_t> token = tokenAt(search, cell))
        return wordFor(search, *token);
    const Tensor &tokens = search.tokens;
    const auto element = [&](int64_t index) {
        if (tokens.dtype() == DType::String)
            return shortened(printable(tokens.values<std::string>()[index]), maxWordLength);
        return isFloat(tokens.dtype()) ? fmt::format("{:.3g}", tokens.toDouble(index)) : elementText(tokens, index);
    };
    const int64_t depth = depthOf(search);
    if (depth <= 1)
        return depth == 0 ? "[]" : element(cell);
    return "[" + element(cell * depth) + ", " + element(cell * depth + 1) + (depth > 2 ? ", …]" : "]");
}

/// The length of one final beam, within the time axis.
int lengthOf(const BeamSearch &search, int64_t entry, int beam)
{
    const int64_t index = search.lengths.rank() == 2 ? entry * search.parents.dim(2) + beam : entry;
    return static_cast<int>(
        std::clamp<double>(search.lengths.toDouble(index), 0, static_cast<double>(search.parents.dim(0))));
}

} // namespace

BeamLattice::BeamLattice(const BeamSearch &search, int64_t batchEntry) : m_batchEntry(batchEntry)
{
    const BeamSearch whole = normalized(search);
    const Dims &dims = whole.parents.dims();
    m_batchCount = dims[1];
    if (batchEntry < 0 || batchEntry >= m_batchCount)
        throw Error(fmt::format("There is no batch entry {}: the batch has {}.", batchEntry,
                                counted(m_batchCount, "entry", "entries")),
                    "Entries are numbered from 0.");
    if (std::max<int64_t>(dims[0], 1) * std::max<int64_t>(dims[2], 1) > maxCells)
        throw Error(fmt::format("A lattice of {} steps and {} beams is too large to show.", dims[0], dims[2]));
    m_stepCount = static_cast<int>(dims[0]);
    m_beamCount = static_cast<int>(dims[2]);
    for (int beam = 0; beam < m_beamCount; ++beam)
        m_length = std::max(m_length, lengthOf(whole, batchEntry, beam));
    if (!whole.hypotheses.empty())
        m_hypotheses = whole.hypotheses[batchEntry];
    const auto beginsWithSpace = [](const std::string &word) { return word.size() > 1 && word.front() == ' '; };
    m_wordsHaveSpaces = std::ranges::count_if(whole.vocabulary, beginsWithSpace) * 20 > std::ssize(whole.vocabulary);
    readCells(whole);
    m_reordered.resize(m_raw.size());
    for (int beam = 0; beam < m_beamCount; ++beam) {
        walkBack(beam);
        fillSequence(whole, beam);
    }
}

void BeamLattice::readCells(const BeamSearch &search)
{
    for (int step = 0; step < m_stepCount; ++step) {
        for (int beam = 0; beam < m_beamCount; ++beam) {
            const int64_t index = (step * m_batchCount + m_batchEntry) * m_beamCount + beam;
            LatticeCell cell{.text = textAt(search, index), .fellOut = step + 1 < m_length};
            cell.parent = search.parents.dtype() == DType::Int64
                              ? search.parents.values<int64_t>()[index]
                              : static_cast<int64_t>(std::min(search.parents.toDouble(index), 1e18));
            if (search.scores)
                cell.score = search.scores.toDouble(index);
            if (step >= m_length)
                cell.state = CellState::Padded;
            else if (search.endToken && tokenAt(search, index) == search.endToken)
                cell.state = CellState::Finished;
            if (step > 0 && step < m_length) {
                cell.badParent = cell.parent < 0 || cell.parent >= m_beamCount;
                if (!cell.badParent) {
                    LatticeCell &parent = m_raw[indexOf({step - 1, static_cast<int>(cell.parent)})];
                    parent.fellOut = false;
                    cell.state = parent.state == CellState::Finished ? parent.state : cell.state;
                }
            }
            m_raw.push_back(std::move(cell));
        }
    }
}

void BeamLattice::walkBack(int beam)
{
    const Hypothesis last = m_hypotheses.empty() ? Hypothesis{m_length, beam} : m_hypotheses[beam];
    for (int step = last.length - 1, source = last.lastBeam; step >= 0; --step) {
        LatticeCell &cell = m_raw[indexOf({step, source})];
        cell.survives = true;
        cell.fellOut = false;
        cell.precedesEnd |= step + 1 == last.length && last.length < m_length;
        m_reordered[indexOf({step, beam})] = {cell.text, cell.state, source, static_cast<int>(m_walk.size())};
        m_walk.push_back({{step, beam}, source});
        if (cell.badParent) {
            m_fault = m_fault.value_or(CellPlace{step, source});
            return;
        }
        source = static_cast<int>(cell.parent);
    }
}

void BeamLattice::fillSequence(const BeamSearch &search, int beam)
{
    const bool fillsWithEnd = search.endToken && search.lengths.rank() == 1;
    const int length = m_hypotheses.empty() ? lengthOf(search, m_batchEntry, beam) : m_hypotheses[beam].length;
    for (int step = 0; step < m_stepCount; ++step) {
        SequenceCell &cell = m_reordered[indexOf({step, beam})];
        if (step >= length) {
            const bool choseEnd = !m_hypotheses.empty() && step == length && step < m_length;
            cell.state = choseEnd ? CellState::Finished : CellState::Padded;
            cell.text = raw({step, beam}).text;
        }
        if (fillsWithEnd && cell.state != CellState::Live)
            cell.text = wordFor(search, *search.endToken);
    }
}

std::string BeamLattice::describeMove(int move) const
{
    const auto &[target, source] = m_walk.at(move);
    const LatticeCell &cell = raw({target.step, source});
    const SequenceCell &filled = reordered(target);
    std::string text = fmt::format("Beam {}, step {}: ", target.beam, target.step);
    if (filled.state == CellState::Padded)
        text += fmt::format("past its length, so it keeps its own {} and passes through beam {}", filled.text, source);
    else if (filled.text != cell.text)
        text += fmt::format("{} of beam {} comes after the end, so it becomes {}", cell.text, source, filled.text);
    else
        text += fmt::format("takes {} from beam {}", cell.text, source);
    if (target.step == 0)
        return text + ", and is whole.";
    return text + fmt::format(", whose parent is {}{}.", cell.parent, cell.badParent ? ": there is no such beam" : "");
}

std::string BeamLattice::describeFault() const
{
    if (!m_fault)
        return {};
    return fmt::format("The parent of beam {} at step {} is {}, but the beams are 0 to {}.", m_fault->beam,
                       m_fault->step, raw(*m_fault).parent, m_beamCount - 1);
}

std::string BeamLattice::sentence(int beam) const
{
    std::string text;
    for (int step = 0; step < m_stepCount; ++step) {
        if (const SequenceCell &cell = reordered({step, beam}); cell.state == CellState::Live)
            text += (text.empty() || m_wordsHaveSpaces ? "" : " ") + (cell.source < 0 ? "?" : cell.text);
    }
    return text.starts_with(' ') ? text.substr(1) : text;
}

} // namespace switchyard
