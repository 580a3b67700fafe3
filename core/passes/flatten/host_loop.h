#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Set to true on the loop at which a model is to be split.
inline constexpr std::string_view hostLoopAttribute = "_switchyard_host_loop";

/// The host will drive such a loop, so it is neither fused nor unrolled. Lowering keeps the mark.
inline bool isHostLoop(const Node &node)
{
    return node.attributes.find(hostLoopAttribute) != nullptr;
}

} // namespace switchyard
