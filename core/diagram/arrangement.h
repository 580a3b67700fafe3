#pragma once

#include "core/diagram/scene.h"
#include "core/diagram/view_state.h"

namespace switchyard::diagram {

/// The part of a link that lies directly in one open item. Links of one value share what they can.
struct Wire {
    int link = 0;
    /// Children of the open item, or noItem for its border.
    int upper = noItem;
    int lower = noItem;
    int net = 0;
    /// The link runs upwards: it closes a loop, or a cycle of groups.
    bool reversed = false;
    /// Whether the link's own ends are here, or it goes on through a border.
    bool startsHere = false;
    bool endsHere = false;
    bool faded = false;
    std::string label;
    /// From the corner of the open item.
    Route route;
};

/// Where everything in a scene is.
struct Arrangement {
    /// By item, from the corner of its parent.
    std::vector<Rect> rects;
    /// By item, the wires directly in it.
    std::vector<std::vector<Wire>> wires;
};

/// Lays out each open item by itself, the inner ones first. Throws Cancelled.
Arrangement arrange(const Scene &scene);

/// All of the display list but its hierarchy.
DisplayList paintScene(const Graph &graph, const Hierarchy &tree, const Scene &scene, const Arrangement &arrangement,
                       const ViewState &view);

} // namespace switchyard::diagram
