#pragma once

#include "core/exec/control_map.h"

namespace switchyard {

/// A moment of a run that is worth showing.
struct TimelineMark {
    enum class Kind { Iteration, LoopEnd, Branch, Element, Breakpoint, Failure };

    Kind kind = Kind::Iteration;
    int64_t step = 0;
    /// The loop, the cond, the dataset, or the node at which the run stopped.
    std::string name;
    /// Of the iteration, the branch (0 is "then") or the element; at a LoopEnd, how many iterations there were.
    int64_t index = 0;
    /// For a Branch, its label.
    std::string label;
};

/// Marks in the order of their steps. To stay small it keeps only those that lie far enough apart, so each
/// iteration's mark lasts until the next one, which may not be of the next index.
class TimelineLane {
public:
    const std::vector<TimelineMark> &marks() const { return m_marks; }

    bool hasRoomAt(int64_t step) const { return m_marks.empty() || step - m_marks.back().step >= m_minGap; }
    void append(TimelineMark mark);

private:
    std::vector<TimelineMark> m_marks;
    int64_t m_minGap = 0;
};

/// A value as a table keeps it.
struct Cell {
    /// No tensor if there was none, or no room for it.
    Tensor value;
    /// Stands in for a value that is not kept; for a branch, its label.
    std::string note;
    /// When it was computed.
    int64_t step = 0;

    /// For people; "" if the cell is empty.
    std::string text() const;
};

/// Keeps the value if `room` has its bytes, and takes them from it.
Cell makeCell(const Tensor &value, int64_t step, size_t &room);

/// One element on its way through one dataset.
struct StreamElement {
    int64_t index = 0;
    int64_t step = 0;
    /// The step that began the dataset's function for it, if it has one.
    std::optional<int64_t> callStep;
    std::vector<Cell> components;
    /// If the dataset has a predicate, its value.
    bool kept = true;
};

/// What passed through one dataset node.
struct StreamStage {
    const Node *node = nullptr;
    bool hasPredicate = false;
    /// The first thousand. A dataset that is read again starts its indices again.
    std::vector<StreamElement> elements;
    int64_t elementCount = 0;
    /// Nothing if it was not read to its end.
    std::optional<StreamEnding> ending;
};

/// What is known of a whole run, as far as it has gone. Its size is bounded.
struct Timeline {
    /// The furthest step so far, and whether that is the run's end.
    int64_t lastStep = 0;
    bool isComplete = false;
    /// Of the outermost loops, with their ends.
    TimelineLane iterations;
    TimelineLane branches;
    /// Those that a predicate judged.
    TimelineLane elements;
    /// Where breakpoints and failures stopped the run.
    std::vector<TimelineMark> stops;
    /// In the order in which they first gave an element or ended, so sources come first.
    std::vector<StreamStage> stream;
    /// The names of the loops that have run, in the order in which they began.
    std::vector<std::string> loops;
};

class TimelineRecorder {
public:
    explicit TimelineRecorder(const ControlMap &map) : m_map(map), m_branches(map) {}

    const Timeline &timeline() const { return m_timeline; }

    /// Call it once for each step, in order.
    void observe(const Machine &machine)
    {
        m_timeline.lastStep = machine.stepCount();
        for (const BranchChoice &choice : m_branches.observe(machine))
            noteBranch(choice);
        if (machine.event().kind != Event::Kind::Evaluated)
            noteEvent(machine);
    }

    void noteStop(TimelineMark mark);

private:
    void noteBranch(const BranchChoice &choice);
    void noteEvent(const Machine &machine);
    void noteLoop(const Machine &machine);
    void noteStream(const Machine &machine);

    const ControlMap &m_map;
    BranchTracker m_branches;
    Timeline m_timeline;
    /// The loops that have begun an iteration and not ended.
    int m_loopDepth = 0;
    std::unordered_map<const Node *, int64_t> m_lastCall;
    size_t m_roomForElements = size_t{16} << 20;
};

} // namespace switchyard
