#pragma once

#include "core/compare/changes.h"
#include "core/diagram/display_list.h"

#include <limits>
#include <map>

namespace switchyard::diagram {

/// Names a region in every stage that has its owner.
struct RegionId {
    NodeId owner = 0;
    int index = 0;

    bool operator==(const RegionId &) const = default;
};

inline constexpr int allLevels = std::numeric_limits<int>::max();

/// What to show of a graph.
struct ViewState {
    /// The region that fills the picture. The graph's root if unset, or if the graph has no such region.
    std::optional<RegionId> root;
    /// How many levels of boxes start open. If unset, as many boxes as leave the picture readable.
    std::optional<int> levels;
    /// Shows every node as a card, in no boxes but those of control flow.
    bool flat = false;
    /// Groups even a small graph, so that it looks like the larger stage beside it.
    bool groupsAlways = false;
    /// The width, in the picture's pixels, that those boxes should keep within; 0 leaves it to the drawing.
    double room = 0;
    /// By Element::key, the boxes that the user opened or closed.
    std::map<std::string, bool> opened;
    /// By node id; may be shorter than the graph. A closed box is faded if all in it is.
    std::vector<bool> faded;
    /// By node id; may be empty. Each changed node gets a mark, and so does a closed box that hides one.
    std::vector<Change> changes;

    void toggle(const Element &element) { opened[element.key] = !element.open; }
    bool operator==(const ViewState &) const = default;
};

/// Opens whatever hides `node` in `picture`. Returns whether the view changed, and so needs a new layout.
/// Does nothing for a node outside the picture's root. With `sparesBanks`, a box of all a frame's Enters, or the like,
/// stays closed: it is far too wide, and says as much when the whole loop is meant.
bool reveal(const DisplayList &picture, NodeId node, ViewState &view, bool sparesBanks = false);

} // namespace switchyard::diagram
