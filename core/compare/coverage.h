#pragma once

#include "core/exec/control_map.h"

#include <set>

namespace switchyard {

/// A branch, or the body of a loop: what one run may reach and another may not.
struct ControlPart {
    /// The If, the Case or the loop; among Switches, the first Merge or the LoopCond.
    NodeId node = 0;
    /// "cond:else", "while:body".
    std::string label;
    bool isLoopBody = false;

    auto operator<=>(const ControlPart &) const = default;
};

/// Every branch of a program, and then every loop's body.
std::vector<ControlPart> controlPartsOf(const Program &program, const ControlMap &map);

/// Gathers the parts that one run reaches.
class Coverage {
public:
    explicit Coverage(const ControlMap &map) : m_map(map), m_branches(map) {}

    /// Call it after every step.
    void observe(const Machine &machine);
    const std::set<ControlPart> &reached() const { return m_reached; }

private:
    const ControlMap &m_map;
    BranchTracker m_branches;
    /// Spares a long loop from spelling a label in each iteration.
    std::set<std::tuple<const Node *, std::string_view, int>> m_seenChoices;
    std::set<ControlPart> m_reached;
};

} // namespace switchyard
