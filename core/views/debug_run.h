#pragma once

#include "core/pipeline/provenance.h"
#include "core/views/debug_beams.h"

namespace switchyard {

/// Where a run stands. It is a copy, so one thread may read it while another moves the run on.
struct RunMoment {
    std::shared_ptr<const Conversion> conversion;
    Stage stage = Stage::After;
    Machine machine;
    /// By node id.
    std::vector<NodeState> states;
    /// By node id: its last pass is over, in a loop's body or a dataset's function. Its state is then Waiting.
    std::vector<bool> isOver;
    Stop stop;
    /// Null at the start and at the end.
    const Node *node = nullptr;
    Place place;
    std::vector<StackEntry> stack;
    /// For each breakpoint, what is wrong with it, or "".
    std::vector<std::string> breakpointProblems;
    /// Those of the whole run, so also of later steps.
    std::vector<ValueChange> changes;

    const Graph &graph() const { return conversion->graph(stage); }
    int64_t step() const { return machine.stepCount(); }
    bool hasFailed() const
    {
        return stop.reason == Stop::Reason::Failure || stop.reason == Stop::Reason::MissingKernel;
    }

    /// The value of this run's stage that is the same as one of any stage; null if none is known to be.
    Value own(Value value, const Provenance &provenance) const;
    /// For a value of this stage: what it is now, or a resource's content; no tensor if it has none.
    Tensor valueOf(Value value) const;
    /// Why valueOf() gives nothing: "not yet", "dead", "not taken", "loop ended", "not needed".
    std::string whyAbsent(Value value) const;
    /// Whether what valueOf() gives was put there by hand.
    bool isChanged(Value value) const;
    /// "now " for a variable or an array, whose content may have changed since a node read it; else "".
    static std::string_view prefixOf(Value value);
    /// The first value that holds one among the node's outputs and inputs, or with no node, the graph's outputs.
    Value findSpecial(const Node *around, Special special) const;
};

/// A debug session on one stage of a workspace's model. Use it from one thread at a time.
class DebugRun {
public:
    /// Makes up values for the inputs that have none. Throws Error or Cancelled.
    DebugRun(std::shared_ptr<const Conversion> conversion, Stage stage, const Workspace &workspace);

    DebugSession &session() { return *m_session; }
    const std::vector<std::string> &madeUpInputs() const { return m_madeUp; }
    void setBreakpoints(const std::vector<Breakpoint> &breakpoints);
    /// Before the first step. A name that this stage lacks is passed over. Throws Error if a text does not fit.
    void presetOutputs(const std::map<std::string, std::vector<std::string>> &givenOutputs);
    /// After a failure, goes on with these, now and each time that the node fails. Throws Error.
    void supplyOutputs(const std::vector<std::string> &texts);
    /// Replaces a value, or its element at a flat index. The text is as for an input. Gives a sentence on what was
    /// done. Throws Error or Cancelled.
    std::string changeValue(Value value, const std::string &text, std::optional<int64_t> element = {});

    // Each of these gives a sentence on why it could not do as it was asked, or "".
    /// A move by an iteration follows the value `kept`, if there is one.
    std::string move(Move move, Direction direction, Value kept = {});
    std::string runUntil(const DebugSession::Test &hasArrived, Direction direction);
    std::string runTo(NodeId node);

    RunMoment moment() const;
    std::shared_ptr<const Timeline> timeline();

    /// Goes to a place of any stage, or to that of the node that its node became. False if the run never gets there.
    bool goTo(const RunPosition &position, const Provenance &provenance);
    /// Goes back to where a NaN came in: the one in `selected` or else in an output, or else the first of the run.
    /// If there is none, the same for an infinity. Gives sentences on what it found. Throws Cancelled.
    std::string goToOrigin(const Node *selected);
    /// Runs some way past the present step and comes back, so that the timeline and the tables show what is to come.
    void lookAhead();
    /// From as much of the run as is known. Throws Error if the choice does not fit, or Cancelled.
    const FoundBeams &findBeams(const BeamChoice &choice);

private:
    std::string whyNot(Move move, Direction direction) const;

    std::shared_ptr<const Conversion> m_conversion;
    Stage m_stage;
    std::optional<DebugSession> m_session;
    std::vector<std::string> m_madeUp;
    std::vector<Breakpoint> m_breakpoints;
    std::vector<std::string> m_breakpointProblems;
    /// For each of the session's breakpoints, the index of the user's. An unrolled node has one on each copy.
    std::vector<size_t> m_breakpointSources;
    std::shared_ptr<const Timeline> m_timeline;
    int m_timelineRevision = 0;
    /// The last beams found, with the choice, and the length and the revision of the run that gave them.
    FoundBeams m_beams;
    std::optional<std::tuple<BeamChoice, int64_t, int>> m_beamsKey;
};

/// The elements that went through a pipeline together: for each of Timeline::stream, one of its elements or null.
using StreamRow = std::vector<const StreamElement *>;
/// In the order of time. They point into the timeline.
std::vector<StreamRow> streamRows(const Timeline &timeline);

} // namespace switchyard
