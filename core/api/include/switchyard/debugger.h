#pragma once

#include "graph.h"

namespace switchyard::api {

/// Where to pause. A name may be given by its ending.
struct Breakpoint {
    enum class Kind {
        Node,      ///< When `node` has run, or its branch or loop begins.
        Iteration, ///< When an iteration begins, of the loop `node`, or of any if that is "".
        Condition, ///< When a name in `condition` gets a new value, and it holds.
        NaN,       ///< Where one comes into the run.
        Infinity,  ///< The same, but not for a mask.
    };

    Kind kind = Kind::Node;
    std::string node = {};
    /// If set, only in this iteration of the innermost loop.
    std::optional<int64_t> iteration = {};
    /// An expression, as --watch takes it. For the other kinds, it must also hold unless it is "".
    std::string condition = {};
};

/// Where a run stands, and why.
struct Position {
    enum class Reason { Start, Step, Breakpoint, Failure, Finished };

    Reason reason = Reason::Start;
    /// How many steps have been taken.
    int64_t step = 0;
    /// It has just run, or has just begun a branch or an iteration, or has failed. Nothing at the start and the end.
    std::optional<NodeView> node;
    /// The iteration of each loop that is running, outermost first.
    std::vector<int64_t> within;
    /// For people, the loops, branches and calls around the node: "while[3]", "cond:then".
    std::vector<std::string> stack;
    /// Its index among those that are set.
    std::optional<size_t> breakpoint;
    /// What failed, or why a breakpoint's condition could not be evaluated.
    std::optional<Diagnostic> problem;
};

/// One run, which can be moved through in both directions. It belongs to one thread at a time.
///
/// A node that fails pauses it, and throws nothing. After Cancelled, it stands wherever it had come to.
class SWITCHYARD_API Debugger {
public:
    enum class Move {
        Into,      ///< One step.
        Over,      ///< To the next step that is no deeper, so past a whole loop, branch or call.
        Out,       ///< Out of the innermost loop, branch or call.
        Iteration, ///< To the next iteration of the innermost loop, or its end; outside loops, of any loop.
        Continue,  ///< To a breakpoint, or an end of the run.
    };

    /// It stands at the start. Steps are replayed, so Print ops write nothing.
    explicit Debugger(const Conversion &conversion, const NamedTensors &feeds = {}, const RunOptions &options = {},
                      const std::stop_token &stop = {});
    Debugger(Debugger &&) noexcept;
    Debugger &operator=(Debugger &&) noexcept;
    ~Debugger();

    Position position() const;

    /// Replaces them all. Throws Error, and keeps the old ones, if one does not fit the graph.
    void setBreakpoints(const std::vector<Breakpoint> &breakpoints);

    /// A breakpoint ends either move early.
    Position step(Move move = Move::Into, const std::stop_token &stop = {});
    Position back(Move move = Move::Into, const std::stop_token &stop = {});
    /// Goes to an earlier or a later Position::step, past any breakpoint.
    Position goTo(int64_t step, const std::stop_token &stop = {});

    /// A tensor, a loop variable, or an expression as --watch takes it. Nothing if it has no value now.
    std::optional<Tensor> value(const std::string &expression, const std::stop_token &stop = {}) const;
    /// Those of the innermost loop that is running or has just ended, by the names that are shown.
    NamedTensors variables() const;
    /// Nothing until the run has finished.
    std::optional<NamedTensors> outputs() const;

    /// Goes back to the step that made the present value of a tensor or a loop variable, and replaces it there. What
    /// followed is forgotten. A scalar fills the old shape.
    Position change(const std::string &name, const Tensor &value, const std::stop_token &stop = {});

private:
    struct Impl;

    std::unique_ptr<Impl> m_impl;
};

} // namespace switchyard::api
