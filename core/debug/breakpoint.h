#pragma once

#include "core/debug/special_arrivals.h"
#include "core/debug/watch_expression.h"

namespace switchyard {

/// Where to stop. It holds only names, so it fits any stage and can be saved.
struct Breakpoint {
    enum class Kind {
        Node,      ///< When `node` has run, or its branch or loop begins.
        Iteration, ///< When an iteration begins, of the loop `node`, or of any if that is "".
        Condition, ///< When a name in `condition` gets a new value, and it holds.
        NaN,       ///< Where one comes into the run.
        Infinity,  ///< The same, but not for a mask.
    };

    Kind kind = Kind::Node;
    std::string node;
    /// If set, only in this iteration of the innermost loop.
    std::optional<int64_t> iteration;
    /// An Expression. For the other kinds, it must also hold unless it is "".
    std::string condition;
    /// The names of nodes at which never to stop.
    std::vector<std::string> ignored;
    bool isEnabled = true;

    /// For people: "while, iteration 3, if i == 7".
    std::string text() const;
    /// What it looks for, if it is one of the last two kinds.
    std::optional<Special> special() const;
    bool operator==(const Breakpoint &) const = default;
};

/// Breakpoints made ready for one graph.
class BreakpointSet {
public:
    BreakpointSet() = default;
    /// The map must outlive it. A breakpoint that does not fit the graph never stops, and has a problem.
    BreakpointSet(std::vector<Breakpoint> breakpoints, const ControlMap &map);

    bool empty() const { return m_armed.empty(); }
    /// For each breakpoint, what is wrong with it, or "".
    const std::vector<std::string> &problems() const { return m_problems; }

    /// The index of the first breakpoint that the last step hits. One whose condition cannot be evaluated hits, and
    /// sets `trouble`.
    std::optional<size_t> hitBy(const Machine &machine, std::optional<Diagnostic> *trouble = nullptr) const;

private:
    struct Armed {
        size_t index = 0;
        Breakpoint breakpoint;
        /// By node id.
        std::vector<bool> appliesTo;
        std::optional<Expression> condition;
    };

    static Armed arm(size_t index, Breakpoint breakpoint, const ControlMap &map);
    static bool isDue(const Armed &armed, const Machine &machine);

    std::vector<Armed> m_armed;
    std::vector<std::string> m_problems;
};

} // namespace switchyard
