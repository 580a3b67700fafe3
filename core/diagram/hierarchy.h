#pragma once

#include "core/diagram/folding.h"
#include "core/diagram/palette.h"

namespace switchyard::diagram {

enum class BoxKind {
    Root,
    Node,   ///< A node without regions.
    Owner,  ///< A node with regions. A loop's body and a call's region lie directly in it.
    Region, ///< Any other region.
    Frame,
    Side, ///< Of a predicate, between Switch and Merge.
    // The groups.
    Group,  ///< A module or a name scope.
    Repeat, ///< Blocks of one structure. Its children are those, or shorter repeats of them.
    Block,  ///< One of those blocks, or a part of one, that the author gave no name.
    Slice,  ///< Neighbours among which every edge that comes in leads to every edge that goes out.
    Bundle, ///< A share of a crowd that cannot be sliced.
    Inputs, ///< Graph inputs whose names differ only in a number.
    Bank,   ///< The Enters of one frame, or its Merges, or the like.
    Unused, ///< All that no output needs.
};

inline constexpr int noBox = -1;

/// An input that is a constant, a size or a weight, and that the blocks of a repeat do not agree on.
struct Variation {
    /// The node that takes it, in each block.
    std::vector<NodeId> users;
    /// -1 if those nodes are the constants themselves.
    int input = 0;
    /// Of a weight only the type counts.
    bool isWeight = false;
};

struct Box {
    BoxKind kind = BoxKind::Node;
    int parent = noBox;
    std::vector<int> children;
    /// The node, the region's owner, or else the first node inside.
    NodeId node = 0;
    int regionIndex = -1;
    /// Of a frame, a side or a group. For a node that is all of a module, that module's name.
    std::string title;
    /// Of a module, or of the modules in a repeat, if the file says.
    std::string className;
    /// Of a repeat, and of a bank of like cards or inputs: how many it holds.
    int copies = 0;
    std::vector<Variation> variations;
    Color color = Color::Group;
    /// Empty if it cannot be opened.
    std::string key;
    /// At all depths, the box itself included.
    int nodes = 0;
    int loops = 0;
    int conds = 0;
    int switches = 0;
    /// The largest repeat among those, if there is one.
    int largestRepeat = noBox;

    bool isGroup() const { return kind >= BoxKind::Group; }
    bool hasControlFlow() const { return loops + conds + switches > 0; }
};

/// All the boxes that a picture could show, whichever are open. It keeps no pointer into the graph.
struct Hierarchy {
    /// The root comes first.
    std::vector<Box> boxes;
    /// Each box, then all that is in it.
    std::vector<int> preorder;
    /// By node id. A node that is drawn as a row or a chip has the box of its first consumer.
    std::vector<int> boxOfNode;

    /// As Folding::measured, with each value as its node's id and its output.
    std::unordered_map<NodeId, std::vector<std::pair<NodeId, int>>> measured;

    /// The graph is small enough to be drawn whole.
    bool isSmall = false;

    bool hasOwnBox(const Node &node) const
    {
        const int box = boxOfNode[node.id];
        return box != noBox && boxes[box].node == node.id;
    }
};

/// Whether a use of `value` by `consumer` is drawn as a row or a chip, with no edge.
bool isDrawnAsRow(const Hierarchy &tree, Value value, const Node &consumer);

/// The values with an edge into a node's card besides its inputs. A control edge has the index -1.
Values otherDrawnInputs(const Graph &graph, const Hierarchy &tree, const Node &node);

/// The ids of all nodes in a box, at all depths and with its rows and chips, in ascending order.
std::vector<NodeId> nodesInBox(const Hierarchy &tree, int box);

/// What people call a group: "self_attn", "layers × 12".
std::string groupName(const Box &box);

/// Whether it is a repeat, or the first of a list of layers, since a model may have only one.
inline bool holdsLayers(const Box &box)
{
    return box.kind == BoxKind::Repeat || (box.kind == BoxKind::Group && box.title.ends_with(".0"));
}

/// How the blocks of a repeat differ: "sizes vary", "2 constants vary"; "" if only in the values of their weights.
std::string variationText(const Box &box);

/// Whether a region lies directly in its owner's box.
bool isInline(const Region &region);

enum class Grouping {
    UnlessSmall,
    Always,
    /// No groups and no chips, except in a region that is too large to lay out without.
    Flat,
};

/// Regions and dataflow scopes always make boxes.
Hierarchy buildHierarchy(const Graph &graph, const Region &root, Grouping grouping = Grouping::UnlessSmall);

/// As Hierarchy::isSmall, but sooner.
bool isSmall(const Region &root);

} // namespace switchyard::diagram
