#pragma once

#include "core/graph/graph.h"

#include <unordered_map>

namespace switchyard {

/// Changes to a graph, gathered and then made in one sweep. Nodes have no lists of users, so this is how a pass
/// replaces a value everywhere.
class GraphEdit {
public:
    explicit GraphEdit(Graph &graph) : m_graph(graph) {}

    void replace(Value old, Value with);
    /// Whatever waits for `old`, as a control input or a control result, will wait for these instead.
    void replaceControl(const Node &old, std::vector<Node *> with);
    /// `with` takes over the outputs and the control edges of `old`, in both directions, and `old` is removed.
    void replaceNode(Node &old, Node &with);

    /// Both follow chains of replacements to their end.
    Value resolve(Value value);
    void resolve(std::vector<Node *> &controls) const;

    /// The node joins the anchor's region at once, and its list on commit. If it has no origin it takes the anchor's.
    Node &insertBefore(const Node &anchor, Node &node);
    Node &insertAfter(const Node &anchor, Node &node);
    void remove(Node &node);

    /// Returns whether anything was asked for. Control edges may then cross regions: see placeControlEdges().
    bool commit();

private:
    struct Place {
        std::vector<Node *> before;
        std::vector<Node *> after;
        bool removed = false;
    };

    Value *replacementOf(Value value);
    void rebuildList(Region &region);

    Graph &m_graph;
    std::vector<SmallVector<Value, 1>> m_values;
    std::unordered_map<NodeId, std::vector<Node *>> m_controls;
    std::unordered_map<NodeId, Place> m_places;
};

/// Restores the rule that control edges stay inside one region, and drops repeats. An edge into a region ends at
/// its owner; one out of a region starts at its owner, and its source becomes a control result.
void placeControlEdges(Graph &graph);

/// From a node's id to its copy.
using NodeCopies = std::unordered_map<NodeId, Node *>;

/// Copies nodes with all that is inside them. Edges among them are copied too; other edges keep their source.
/// The copies of `nodes` themselves are in no region yet.
NodeCopies copyNodes(Graph &graph, const std::vector<Node *> &nodes);

} // namespace switchyard
