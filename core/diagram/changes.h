#pragma once

#include "core/graph/graph.h"

namespace switchyard::diagram {

enum class Change : uint8_t {
    None,
    Removed,
    Added,
    Changed, ///< It has another op, other attributes or other inputs.
    Moved,   ///< It is in another region, or has left one.
};

enum class Match {
    ById,   ///< For two stages of one conversion.
    ByName, ///< For two files. Nodes that share a name are paired in order.
};

/// By node id, for ViewState::changes.
struct Changes {
    std::vector<Change> first;
    std::vector<Change> second;
};

/// Compares the nodes at all depths. An Identity or a Switch on the way to an input is no change to its consumer.
Changes findChanges(const Graph &first, const Graph &second, Match match);

} // namespace switchyard::diagram
