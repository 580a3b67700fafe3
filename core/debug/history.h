#pragma once

#include "core/debug/value_change.h"

namespace switchyard {

/// A run that can go back to any step, by restoring a snapshot and replaying from there.
///
/// Snapshots are spaced by the work between them. When they pass the budget, every other one goes, and the spacing
/// doubles.
class History {
public:
    /// `spacing` is the least work between snapshots, in steps on scalars; 0 chooses it by the program's size.
    History(std::shared_ptr<const Program> program, size_t budget, int64_t spacing = 0);

    const Machine &machine() const { return m_machine; }
    /// Set while the machine stands at a node that failed.
    const std::optional<Diagnostic> &failure() const { return m_failure; }
    /// The latest step that the run has reached.
    int64_t furthestStep() const { return m_furthestStep; }
    /// What the snapshots hold, beyond the model and its feeds.
    size_t bytes() const { return m_footprint.bytes() - m_baseBytes; }

    /// Takes one step. False if there is none, because the run has finished or has failed.
    bool advance();
    /// Goes to a step that was reached before, or else to the furthest. If it is interrupted, it stays short of that.
    void seek(int64_t step, bool isInterruptible = false);
    /// Makes the next advance(), and its replays, take these for the outputs of the node that failed. With `always`,
    /// they do whenever that node fails.
    void supplyOutputs(Tensors outputs, bool always);
    /// The same for whenever a node fails, before the first step.
    void presetOutputs(NodeId node, Tensors outputs) { m_suppliedAlways[node] = std::move(outputs); }

    /// In the order of their steps. Every replay makes them again.
    const std::vector<ValueChange> &changes() const { return m_changes; }
    /// Each of these forgets the steps that it makes untrue, with any changes in them, and goes to the start.
    void addChange(ValueChange change);
    void clearChanges();

    /// Shows each step from `first` to `last` to `visit`, until that gives false. The run itself does not move.
    /// Throws Cancelled.
    void replay(int64_t first, int64_t last, const std::function<bool(const Machine &)> &visit) const;
    /// The latest step before `end` that `matches`. Throws Cancelled.
    std::optional<int64_t> findLast(int64_t end, const std::function<bool(const Machine &)> &matches) const;

private:
    void step(Machine &machine) const;
    void stepOrSupply(Machine &machine) const;
    /// Forgets this step and all later ones, and goes to the start.
    void forgetFrom(int64_t step);
    const Machine &snapshotAtOrBefore(int64_t step) const;
    void takeSnapshot();
    void remeasure();

    Machine m_machine;
    std::optional<Diagnostic> m_failure;
    int64_t m_furthestStep = 0;
    /// In order. The first is the start, and always stays.
    std::vector<Machine> m_snapshots;
    size_t m_budget;
    Footprint m_footprint;
    size_t m_baseBytes = 0;
    int64_t m_spacing;
    int64_t m_workSinceSnapshot = 0;
    std::map<int64_t, Tensors> m_suppliedAtStep;
    std::map<NodeId, Tensors> m_suppliedAlways;
    std::vector<ValueChange> m_changes;
};

} // namespace switchyard
