#pragma once

#include "core/debug/breakpoint.h"
#include "core/debug/iteration_table.h"
#include "core/debug/special_values.h"
#include "core/debug/value_series.h"

namespace switchyard {

struct DebugOptions {
    RunOptions run;
    Ancestry ancestry;
    /// For snapshots.
    size_t historyBudget = size_t{256} << 20;
    /// As History takes it.
    int64_t snapshotSpacing = 0;
};

enum class Move {
    Into,      ///< One step.
    Over,      ///< To the next step that is no deeper, so past a whole loop, branch or call.
    Out,       ///< Out of the innermost loop, branch or call.
    Iteration, ///< To the next iteration of the innermost loop, or its end; outside loops, of any loop or dataset.
    Continue,  ///< Until something stops it.
};

enum class Direction { Forward, Backward };

/// A moment of a run by name, so that it outlives a change in the passes, and often means the same in another stage.
struct Place {
    /// "" is the start, or with `isEntering` false, the end.
    std::string node;
    /// At the beginning of an iteration, at an element or at the end of a dataset, its own index is the last.
    Iterations within;
    /// For a node with regions: the moment at which one begins, and not that at which the node has its outputs.
    bool isEntering = false;

    bool operator==(const Place &) const = default;
};

/// Why a session stands where it does.
struct Stop {
    enum class Reason {
        Start,
        Step,
        Breakpoint,
        Interrupted,
        Failure,       ///< The current node failed. Its inputs have their values.
        MissingKernel, ///< The same, because we cannot evaluate its op.
        Finished,
    };

    Reason reason = Reason::Start;
    /// Its index.
    std::optional<size_t> breakpoint;
    /// What failed, or why a breakpoint's condition could not be evaluated.
    std::optional<Diagnostic> problem;
};

/// One run of one stage, which can be moved through in both directions. Use it from one thread at a time.
///
/// It stands after a step: the current node has just run, or has just begun a branch or an iteration. Only after a
/// failure is the current node one that has not run.
class DebugSession {
public:
    /// Throws Error if an input has no value or an unfit one.
    DebugSession(std::shared_ptr<const Graph> graph, Feeds feeds, const DebugOptions &options = {});
    DebugSession(const DebugSession &) = delete;
    DebugSession &operator=(const DebugSession &) = delete;

    const Graph &graph() const { return *m_graph; }
    const ControlMap &controlMap() const { return m_map; }
    /// For the values and states of nodes, the last event and the results. A copy is cheap, and keeps them as they are.
    const Machine &machine() const { return m_history.machine(); }
    const Timeline &timeline() const { return m_recorder->timeline(); }
    size_t historyBytes() const { return m_history.bytes(); }

    const Stop &lastStop() const { return m_stop; }
    int64_t step() const { return machine().stepCount(); }
    /// Null at the start and at the end.
    const Node *currentNode() const;
    Place place() const;
    std::vector<StackEntry> stack() const { return m_map.stack(machine(), currentNode()); }

    /// Gives what is wrong with each, or "".
    const std::vector<std::string> &setBreakpoints(std::vector<Breakpoint> breakpoints);

    // Breakpoints stop these three. No move throws: one that is interrupted says so in its Stop.
    const Stop &move(Move move, Direction direction = Direction::Forward);
    const Stop &runTo(NodeId node, Direction direction = Direction::Forward);
    /// As Move::Iteration, but in the loop that computes the value, and then on to where that iteration has it. If the
    /// iteration does not compute it, it stops at that iteration's last step.
    const Stop &followValue(Value value, Direction direction = Direction::Forward);

    using Test = std::function<bool(const Machine &)>;
    /// As move(), to the next step that passes the test. With no test, only a breakpoint or an end of the run stops it.
    const Stop &runUntil(const Test &hasArrived, Direction direction);

    const Stop &restart() { return goToStep(0); }
    /// Runs on if need be.
    const Stop &goToStep(int64_t step);
    /// Goes to the first step that is at the place. If there is none, it stays, and gives false.
    bool goTo(const Place &saved);
    /// Runs ahead for at most `maxSteps`, to fill in the timeline, and comes back.
    void explore(int64_t maxSteps = INT64_MAX);

    /// After a failure, goes on as if the current node had given these. With `always`, so it does each time that the
    /// node fails. Throws Error if they do not fit, or if the failure is not a node's own.
    const Stop &supplyOutputs(const Tensors &outputs, bool always = false);
    /// Before the first step: the run goes on with these whenever the node fails. Throws Error if they do not fit.
    void presetOutputs(const Node &node, const Tensors &outputs);

    /// Goes back to the step that made what the value is now, and replaces it there. What followed is forgotten, with
    /// any changes in it, and earlier steps stay as they were. Throws Error if it cannot be done, or Cancelled.
    const Stop &changeValue(Value value, const Tensor &tensor);
    /// Takes back every change. If it stood after the first, it goes to that one's step.
    const Stop &undoChanges();
    const std::vector<ValueChange> &changes() const { return m_history.changes(); }
    /// It rises whenever steps are forgotten, so that what was worked out from them can be dropped.
    int revision() const { return m_revision; }

    // These replay the run without moving, and throw Cancelled.
    /// The maker of a NaN or an infinity that the value holds now. Pass its step to goToStep().
    std::optional<SpecialOrigin> findOrigin(Value value, Special special = Special::NaN) const;
    /// The first that came into the run so far, though no value may hold it any more. A mask does not count.
    std::optional<SpecialOrigin> findFirstOrigin(Special special) const;
    /// Shows `visit` every step that the run has reached, until that gives false.
    void replay(const std::function<bool(const Machine &)> &visit) const;
    /// What the value was as the last iteration of the innermost loop ended; no tensor if there was none.
    Tensor valueAnIterationAgo(Value value) const;
    std::shared_ptr<const IterationTable> iterationTable(const TableRequest &request);
    std::shared_ptr<const ValueSeries> seriesOf(Value value);

private:
    bool advance();
    Test testFor(Move move, Direction direction) const;
    const Stop &stopHere(Stop::Reason reason = Stop::Reason::Step);
    const Stop &stopAtBreakpointOrHere();
    void returnTo(int64_t step, Stop kept);
    const Stop &recordAgain(int64_t step);

    std::shared_ptr<const Graph> m_graph;
    History m_history;
    ControlMap m_map;
    std::optional<TimelineRecorder> m_recorder;
    BreakpointSet m_breakpoints;
    Stop m_stop;
    /// The last table, with what it was made from.
    std::shared_ptr<const IterationTable> m_table;
    TableRequest m_tableRequest;
    int64_t m_tableStep = 0;
    /// The last series, and the length of the run that gave it.
    std::shared_ptr<const ValueSeries> m_series;
    int64_t m_seriesStep = 0;
    int m_revision = 0;
};

} // namespace switchyard
