#pragma once

#include "core/graph/node.h"

#include <algorithm>

namespace switchyard {

inline constexpr size_t maxHelperOrigins = 256;

/// The origins for one of the many nodes that a pass makes in place of `source`. An If or a loop has a few origins for
/// each of its values, and needs a few such nodes for each. So these take only the first, or the memory would grow with
/// the square of the values.
inline SmallVector<NodeId, 2> helperOrigins(const Node &source)
{
    const size_t count =
        source.regions.empty() ? source.origins.size() : std::min(source.origins.size(), maxHelperOrigins);
    return {source.origins.data(), source.origins.data() + count};
}

} // namespace switchyard
