#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// For a sweep that is at `nodes[index]`, and reads much of each node. A large graph does not fit the processor's
/// cache, so this fetches the nodes that come soon, and then what they point to.
inline void prefetchAfter(std::span<Node *const> nodes, size_t index)
{
    constexpr size_t step = 4;
    constexpr size_t cacheLine = 64;
    if (index + 3 * step >= nodes.size())
        return;
    for (size_t offset = 0; offset < sizeof(Node); offset += cacheLine)
        __builtin_prefetch(reinterpret_cast<const char *>(nodes[index + 3 * step]) + offset);
    const Node &near = *nodes[index + step];
    __builtin_prefetch(near.outputs.data());
    __builtin_prefetch(near.attributes.begin());
}

} // namespace switchyard
