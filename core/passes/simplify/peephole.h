#pragma once

#include "core/graph/graph_edit.h"
#include "core/passes/pass.h"

#include <absl/container/flat_hash_map.h>

namespace switchyard {

/// One node as a peephole rule sees it, and the changes that the rule can make. The nodes before it are rewritten
/// already, so a chain is settled in one sweep.
class Peephole {
public:
    /// Returns whether it made a change, which must be the last thing that it does. It may throw Error before that, on
    /// a node that makes no sense, and the node then stays.
    using Rule = bool (*)(Peephole &);

    /// Applies the rule to each plain node of a known op that has no control edge, again until it declines.
    ///
    /// Needs:  types that hold. What symbols say is used if the last analysis found it.
    /// Gives:  what a change leaves unused is for dropDeadNodes() to remove. Nothing happens if folding is off.
    /// Cost:   linear in the edges, if the rule looks only at its node's neighbours.
    static bool sweep(Graph &graph, PassContext &context, Rule rule);

    const Node &node() const { return *m_node; }
    /// Null if the node has no such input.
    Value input(size_t index) const { return index < m_node->inputs.size() ? m_node->inputs[index] : Value(); }
    Value output() const { return m_node->output(); }

    /// Null stands for a region's result. It may also list nodes that no longer use the value.
    std::span<const Node *const> usersOf(Value value) const;
    /// Whether the value is computed in this node's region, and for this node alone.
    bool isSoleUserOf(Value value) const { return value.node->parent == m_node->parent && usersOf(value).size() == 1; }

    /// Makes a constant for restate(). `purpose` ends its name.
    Value constant(std::string_view purpose, Tensor value);

    /// Drops the node, whose output 0 equals `same`. No other output may be in use. Returns true.
    bool bypass(Value same, std::string reason);
    /// Computes the node's one output in another way, under the same names. It keeps its id if it keeps its op. Returns
    /// true.
    bool restate(OpId op, const Values &inputs, Attributes attributes, std::string reason);

private:
    Peephole(Graph &graph, PassReport &report) : m_graph(graph), m_report(report), m_edit(graph) {}

    void noteUsers(const Region &region);
    void visit(Node &node, Rule rule);
    void replaceWith(Value value);
    void supersedeInputs(const Node &node, std::span<const Value> kept);

    Graph &m_graph;
    PassReport &m_report;
    GraphEdit m_edit;
    absl::flat_hash_map<uint64_t, SmallVector<const Node *, 2>> m_users;
    /// Null once it is bypassed.
    Node *m_node = nullptr;
    bool m_hasChanged = false;
};

} // namespace switchyard
