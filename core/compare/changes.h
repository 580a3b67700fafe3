#pragma once

#include "core/graph/graph.h"

namespace switchyard {

enum class Change : uint8_t {
    None,
    Removed,
    Added,
    Changed, ///< It has another op, other attributes or other inputs.
    Moved,   ///< It is in another region, or has left one.
};

/// By node id, for ViewState::changes.
struct Changes {
    std::vector<Change> first;
    std::vector<Change> second;
};

/// Compares two stages of one conversion, at all depths. An Identity or a Switch on the way to an input is no change
/// to its consumer. For two files there is diffGraphs().
Changes findChanges(const Graph &first, const Graph &second);

/// Whether a picture of the later stage shows next to all that one of the earlier would: the control flow is the same,
/// and few nodes came or went, not counting constants, Identities and arithmetic on shapes.
bool areMuchTheSame(const Graph &earlier, const Graph &later);

/// "− 9 removed,  › 4 moved", which is also the key to the marks; or "no changes".
std::string countChanges(const std::vector<Change> &changes);

} // namespace switchyard
