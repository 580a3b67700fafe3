#pragma once

#include "core/diagram/palette.h"
#include "core/graph/graph.h"

namespace switchyard::diagram {

enum class BoxKind {
    Root,
    Node,   ///< A node without regions.
    Owner,  ///< A node with regions. A loop's body and a call's region lie directly in it.
    Region, ///< Any other region.
    Frame,
    Side, ///< Of a predicate, between Switch and Merge.
    Group,
    Bank,   ///< A group of the Enters of one frame, or its Merges, or the like.
    Unused, ///< A group of all that no output needs.
};

inline constexpr int noBox = -1;

struct Box {
    BoxKind kind = BoxKind::Node;
    int parent = noBox;
    std::vector<int> children;
    /// The node, the region's owner, or else the first node inside.
    NodeId node = 0;
    int regionIndex = -1;
    /// Of a frame, a side or a group.
    std::string title;
    Color color = Color::Group;
    /// Empty if it cannot be opened.
    std::string key;
    /// At all depths, the box itself included.
    int nodes = 0;
    int loops = 0;
    int conds = 0;
    int switches = 0;

    bool hasControlFlow() const { return loops + conds + switches > 0; }
};

/// All the boxes that a picture could show, whichever are open. It keeps no pointer into the graph.
struct Hierarchy {
    /// The root comes first.
    std::vector<Box> boxes;
    /// Each box, then all that is in it.
    std::vector<int> preorder;
    /// By node id. A constant that is drawn as a row has the box of its first consumer.
    std::vector<int> boxOfNode;

    /// The graph is small enough to need no groups, and to be drawn whole.
    bool isSmall = false;

    bool hasOwnBox(const Node &node) const
    {
        const int box = boxOfNode[node.id];
        return box != noBox && boxes[box].node == node.id;
    }
};

/// The node if it is a constant or a variable, or the one that it is the `read` of. Else null. These can be rows.
const Node *storedBehind(const Node &node);

/// Whether a region lies directly in its owner's box.
bool isInline(const Region &region);

/// Regions and dataflow scopes always make boxes; name scopes and runs only where there would be too many without.
Hierarchy buildHierarchy(const Graph &graph, const Region &root);

} // namespace switchyard::diagram
