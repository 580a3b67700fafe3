#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Set to true on a loop or a conditional that lowering made for a plain op.
inline constexpr std::string_view unnamedAttribute = "_switchyard_unnamed";

/// The model has no such loop or conditional, so a remedy must not ask the user to name it.
inline bool isUnnamed(const Node &node)
{
    return node.attributes.find(unnamedAttribute) != nullptr;
}

} // namespace switchyard
