#pragma once

#include "core/views/debug_run.h"
#include "core/views/stage_code.h"

namespace switchyard {

/// What stands at the end of a line during a run.
struct LineNote {
    /// "5", or "iteration 3, n = 5, steps = 3"; "" if the line has no value now.
    std::string text;
    bool hasNaN = false;
};

/// Those of the variables that have values, in `room` characters. Unless it `namesOne`, a lone one goes unnamed.
LineNote noteOf(std::span<const listing::Variable> variables, bool namesOne, size_t room,
                const std::function<Tensor(Value)> &valueOf);

/// In characters.
inline constexpr size_t roomInToolTip = 160;

/// Reads a moment of a run off the code of any stage of its conversion. Its arguments must outlive it.
class CodeRun {
public:
    CodeRun(const Code &code, Stage stage, const RunMoment &moment, const Provenance &provenance);

    /// The node of the code's stage at which the run stands, and its line. Neither is there at the start or the end.
    const Node *currentNode() const { return m_node; }
    std::optional<int> currentLine() const { return m_line; }
    bool hasFailed() const { return m_moment.hasFailed(); }

    /// Whether the line is dead, or lies in a branch that was not taken.
    bool isSkipped(int line) const;
    /// In about `room` characters. A folded module shows what it gave last.
    LineNote noteOn(int line, size_t room, bool isFolded = false) const;
    /// For a value of the code's stage: its type and its first elements, or why it has none.
    std::string describe(Value value) const;

private:
    enum class Turn { Skipped, Taken, Other };

    Turn turnOf(const Region &region) const;
    std::optional<NodeState> stateOf(const Node &node) const;
    Tensor valueOf(Value value) const;
    bool hasReached(int line) const;

    const Code &m_code;
    const RunMoment &m_moment;
    const Provenance &m_provenance;
    const Node *m_node = nullptr;
    std::optional<int> m_line;
};

/// Says whether a run of the code's own graph has just finished a line, or has begun a branch or an iteration. So it
/// enters blocks as a source debugger does, but passes over those that are folded. `folds` is by line.
std::function<bool(const Machine &)> lineStepTest(const Code &code, const std::vector<bool> &folds);

} // namespace switchyard
