#pragma once

#include "core/debug/beam_search.h"

namespace switchyard {

enum class CellState {
    Live,
    Finished, ///< The end token, or after one.
    Padded,   ///< Past the length.
};

struct CellPlace {
    int step = 0;
    int beam = 0;

    bool operator==(const CellPlace &) const = default;
};

/// One hypothesis at one step, as the search recorded it.
struct LatticeCell {
    /// The word, else the value.
    std::string text;
    std::optional<double> score;
    int64_t parent = 0;
    CellState state = CellState::Live;
    /// Some final beam runs through it.
    bool survives = false;
    /// No hypothesis of the next step continues it, and no final beam ends with it.
    bool fellOut = false;
    /// A final beam left the search after it, since the next step chose the end token.
    bool precedesEnd = false;
    /// Its parent is not a beam. That is an error only if it survives.
    bool badParent = false;
};

/// One place in a final beam.
struct SequenceCell {
    /// "" if a bad parent cut the walk off before it.
    std::string text;
    CellState state = CellState::Live;
    /// The beam of the same step that the walk took it from; -1 if the walk never got there.
    int source = -1;
    /// Its place in BeamLattice::walk(), or -1.
    int move = -1;
};

/// The walk fills in step `target.step` of final beam `target.beam`, from beam `source` of that step.
struct WalkMove {
    CellPlace target;
    int source = 0;
};

/// One batch entry of a beam search, by step and beam, and the walk back through it that gather_tree makes.
class BeamLattice {
public:
    /// Throws Error if the tensors do not fit together, or there is no such entry. A bad parent is no error here.
    explicit BeamLattice(const BeamSearch &search, int64_t batchEntry = 0);

    int stepCount() const { return m_stepCount; }
    int beamCount() const { return m_beamCount; }
    int64_t batchCount() const { return m_batchCount; }
    int64_t batchEntry() const { return m_batchEntry; }
    /// The steps that count. The walk starts from the last of them, unless there are hypotheses.
    int length() const { return m_length; }
    /// Empty, or one for each final beam.
    const std::vector<Hypothesis> &hypotheses() const { return m_hypotheses; }

    const LatticeCell &raw(CellPlace place) const { return m_raw[indexOf(place)]; }
    const SequenceCell &reordered(CellPlace place) const { return m_reordered[indexOf(place)]; }

    /// Each final beam in turn, from its last step back to its first or to a bad parent.
    const std::vector<WalkMove> &walk() const { return m_walk; }
    /// One sentence on what a move does.
    std::string describeMove(int move) const;

    /// The first cell whose bad parent the walk would follow.
    std::optional<CellPlace> fault() const { return m_fault; }
    /// One sentence on fault(), or "".
    std::string describeFault() const;

    /// The live words of a final beam, with spaces between unless the vocabulary brings its own.
    std::string sentence(int beam) const;

private:
    size_t indexOf(CellPlace place) const { return static_cast<size_t>(place.step) * m_beamCount + place.beam; }
    void readCells(const BeamSearch &search);
    void walkBack(int beam);
    void fillSequence(const BeamSearch &search, int beam);

    int m_stepCount = 0;
    int m_beamCount = 0;
    int64_t m_batchCount = 0;
    int64_t m_batchEntry = 0;
    int m_length = 0;
    bool m_wordsHaveSpaces = false;
    std::vector<Hypothesis> m_hypotheses;
    std::vector<LatticeCell> m_raw;
    std::vector<SequenceCell> m_reordered;
    std::vector<WalkMove> m_walk;
    std::optional<CellPlace> m_fault;
};

} // namespace switchyard
