#pragma once

#include "core/graph/walk.h"
#include "core/passes/structure/merge_plan.h"

namespace switchyard {

/// Whether it is a Switch or a _SwitchN.
bool isSwitch(const Node &node);

/// Labels each node of a region with the predicates and sides under which it runs, in one sweep over data and
/// control edges. Values from outside the region are always there.
class Guards {
public:
    Guards(const Region &region, const LocalCaptures &captures);

    Guard of(const Node &node) const { return find(node) ? find(node)->guard : GuardTree::always; }
    Guard of(Value value) const;

    /// The fork that a Switch opens; -1 if its input has passed the same test already.
    int forkOf(const Node &gate) const { return find(gate)->fork; }
    /// The control edges that the users of a Switch inherit: its own, and any on the way to its predicate.
    std::vector<Node *> extraWaitsOf(const Node &gate) const;
    const MergePlan &planOf(const Node &merge) const { return m_plans.at(merge.id); }

    /// Whether the node belongs to a frame, or to a cond with a Merge that is no choice between branches.
    bool mustStay(const Node &node) const { return find(node) && find(node)->mustStay; }
    const Diagnostics &warnings() const { return m_warnings; }

    GuardTree &tree() { return m_tree; }

private:
    struct Label {
        Guard guard = GuardTree::always;
        /// For a Switch: its fork, or else the only output that can be live.
        int fork = -1;
        int liveOutput = -1;
        /// Whether its outputs are the fork's sides in reverse, because it tests the opposite.
        bool isOpposite = false;
        /// The longest path from a source, which tells the likely winner of a race.
        int distance = 0;
        /// For an Identity or a Switch, the value that it passes on, and whether control edges lie on the way.
        Value source;
        bool waitsOnTheWay = false;
        bool mustStay = false;
    };

    const Label *find(const Node &node) const;
    Value sourceOf(Value value) const;
    bool restate(Value &predicate, bool &isOpposite) const;
    void labelAll(const Region &region);
    void label(const Node &node);
    void labelSwitch(const Node &gate, Label &label);
    void labelMerge(const Node &merge, Label &label);
    void labelFrameEdge(const Node &node, Label &label);
    std::optional<MergePlan> planRace(const Node &merge, const std::vector<Guard> &inputs);
    void spreadMustStay(const Region &region);

    const LocalCaptures &m_captures;
    GuardTree m_tree;
    /// Keyed by id rather than address, so that neighbouring nodes share the processor's cache lines.
    std::unordered_map<NodeId, Label> m_labels;
    std::unordered_map<NodeId, MergePlan> m_plans;
    std::map<std::string, int> m_frameTests;
    Diagnostics m_warnings;
    /// Whether `not p` and a test of a Merge's value_index count as tests of p. It would swap the branches of an
    /// ordinary cond, so it is a second resort.
    bool m_relatesPredicates = false;
};

} // namespace switchyard
