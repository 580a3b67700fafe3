#pragma once

#include "core/diagram/palette.h"
#include "core/graph/graph.h"

namespace switchyard {

/// A line of the outline: the graph itself, a node that owns regions, or one of those regions.
struct OutlineEntry {
    /// -1 for the graph itself.
    int parent = -1;
    /// Its place among its parent's children.
    int row = 0;
    std::vector<int> children;

    std::string label;  ///< "While while", "then".
    std::string detail; ///< "2 variables", "n % 2 == 0", "3 nodes".
    diagram::Color color = diagram::Color::None;
    std::optional<NodeId> node;
    /// Which of the node's regions; -1 for the node itself.
    int regionIndex = -1;
    /// The node's whole name; "" for a region.
    std::string name;
};

/// The conds, loops, calls and dataset functions of a graph, as a tree. Entry 0 is the graph, and the others
/// are in program order. A label has as much of its node's name as tells it from its siblings.
class Outline {
public:
    Outline(const Graph &graph, std::string title);

    const std::vector<OutlineEntry> &entries() const { return m_entries; }
    /// The entry of a node or of one of its regions, else that of the region in which the node lies.
    int entryOf(NodeId node, int regionIndex = -1) const;

private:
    int add(OutlineEntry entry);
    void labelOwners(const Graph &graph, const std::vector<int> &siblings);

    std::vector<OutlineEntry> m_entries;
    std::vector<int> m_entryOfNode;
};

} // namespace switchyard
