#pragma once

#include "core/analysis/dataflow_scopes.h"
#include "core/exec/machine.h"

namespace switchyard {

/// One loop, branch or call that a run is inside.
struct StackEntry {
    std::string name;
    /// A region's label, such as "then" or "body"; "" for a frame.
    std::string part;
    std::optional<int64_t> iteration;
    /// The region's owner, a frame's LoopCond, or a cond's first Merge.
    const Node *node = nullptr;
    /// Null for a frame, and for a branch of Switches.
    const Region *region = nullptr;

    /// "while[3]", "while[3]:condition", "cond:then".
    std::string text() const;
};

/// "while[3] › cond:then"
std::string stackText(std::span<const StackEntry> stack);

/// A choice between branches, made by an If, a Case, or the Switches that will become one.
struct BranchChoice {
    std::string_view name;
    /// The If or the Case, or the first Merge.
    const Node *node = nullptr;
    /// Of the region, so 0 is "then".
    int index = 0;
    bool isCase = false;

    /// "then", "else", "case 2".
    std::string label() const { return isCase ? "case " + std::to_string(index) : index == 0 ? "then" : "else"; }
};

/// What a stage came from. With it, a name of the user's file never comes to mean anything else.
struct Ancestry {
    std::shared_ptr<const Graph> before;
    /// For a node that was merged away, the twin that runs in its place.
    std::map<NodeId, NodeId> mergedInto;
};

/// The loops and conds of a graph under the names that people see, the same in both forms of control flow.
class ControlMap {
public:
    /// The graph must outlive it. Its Switches are known as conds and loops only if it has its scopes.
    explicit ControlMap(const Graph &graph, Ancestry ancestry = {});

    const Graph &graph() const { return m_graph; }
    const Ancestry &ancestry() const { return m_ancestry; }

    /// The name of the event's node; for an Iteration or a LoopEnd of a frame, the name that its While has.
    const std::string &nameOf(const Event &event) const;
    /// The same for a loop, or for a frame's LoopCond.
    const std::string &loopName(const Node &loop) const;
    /// For one of Machine::loopVariables().
    const std::string &variableName(Value variable) const;
    /// The loop variables of that name, else the tensors. Functions may reuse a name, so there can be several.
    Values findValues(std::string_view name) const;

    /// The loops and branches around the node at which a machine stands, outermost first.
    std::vector<StackEntry> stack(const Machine &machine, const Node *node) const;
    /// How deep a machine stands, counting branches of Switches too.
    int depth(const Machine &machine, const Node *node) const
    {
        return static_cast<int>(machine.depth()) + (node ? m_branchDepth[node->id] : 0);
    }

    /// Every branch that a program might take, in program order.
    std::vector<BranchChoice> allBranches(const Program &program) const;

private:
    friend class BranchTracker;

    void indexConds();
    void nameVariables();
    BranchChoice choiceOf(int branchScope) const;
    void appendBranchesAround(const Node &node, bool isOutsideOwnFrame, std::vector<StackEntry> &stack) const;

    const Graph &m_graph;
    Ancestry m_ancestry;
    DataflowScopes m_scopes;
    /// By scope, the nearest branch that is it or holds it; or `none`.
    std::vector<int> m_nearestBranch;
    std::unordered_map<NodeId, std::vector<int>> m_condsOfMerge;
    std::vector<int> m_branchDepth;
    std::map<NodeId, std::string> m_variableNames;
};

/// Finds the choices that a run makes. Switches make none in so many words, so there one is seen when the first node
/// of the branch runs.
class BranchTracker {
public:
    explicit BranchTracker(const ControlMap &map) : m_map(map), m_seenIn(map.m_scopes.conds.size()) {}

    /// Call it after every step. Gives the choices that the step reveals, outermost first.
    std::span<const BranchChoice> observe(const Machine &machine)
    {
        m_choices.clear();
        if (!m_seenIn.empty() || machine.event().kind == Event::Kind::Branch)
            findChoices(machine);
        return m_choices;
    }

private:
    void findChoices(const Machine &machine);
    void reveal(const Machine &machine, int scope);
    int64_t passOf(const Machine &machine, int cond) const;
    std::optional<int> switchedTo(const Machine &machine, int cond) const;

    const ControlMap &m_map;
    /// By cond, the pass in which its choice was last seen.
    std::vector<int64_t> m_seenIn;
    std::vector<BranchChoice> m_choices;
};

} // namespace switchyard
