#pragma once

#include "core/diagram/face.h"
#include "core/diagram/hierarchy.h"
#include "core/diagram/layered_layout.h"

namespace switchyard::diagram {

inline constexpr int noItem = -1;

/// A box that can be seen, or a pill.
struct Item {
    Face face;
    int parent = noItem;
    int depth = 0;
    std::vector<int> children;
    /// None for a port.
    int box = noBox;
    /// What a port or a pill stands for.
    Value value;
    /// The region whose values it uses directly.
    const Region *region = nullptr;
    Pull pull = Pull::None;
    bool open = false;
    bool faded = false;
    bool isCapture = false;

    bool isClosed() const { return face.style == FaceStyle::Stack || face.style == FaceStyle::Condition; }
};

/// An edge, or several between the same two items. It may cross the borders of open items.
struct Link {
    int from = noItem;
    /// An item around `from`, for a branch's only result.
    int to = noItem;
    /// Of the first edge. For a control edge the index is -1.
    Value value;
    int count = 1;
    bool faded = false;

    bool isControl() const { return value.index < 0; }
    bool closesLoop() const { return roleOf(*value.node) == Role::NextIteration; }
};

/// What a picture shows, before anything has a place. It points into the graph.
struct Scene {
    /// The root comes first, and each item after its parent.
    std::vector<Item> items;
    std::vector<Link> links;
    /// The item that shows or hides each box.
    std::vector<int> itemOfBox;

    int add(Item item, int parent);
    /// The items around a link's ends that have one parent. They are the same if it ends at a border.
    std::pair<int, int> siblingsOf(const Link &link) const;
};

/// `open` is by box, and `faded` by node id. Costs one step for each node and edge in `root`, shown or not.
Scene buildScene(const Graph &graph, const Region &root, const Hierarchy &tree, const std::vector<bool> &open,
                 const std::vector<bool> &faded);

/// Leaves few enough links to read, and for Graphviz to lay out quickly. Parallel links become one, implied control
/// edges go, and tags stand for the links of a hub and for those that would crowd the border of an open box.
void thinLinks(Scene &scene);

} // namespace switchyard::diagram
