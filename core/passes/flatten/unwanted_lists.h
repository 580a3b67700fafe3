#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// Set to true on a list op that must go although the runtime may keep other lists.
inline constexpr std::string_view unwantedListAttribute = "_switchyard_unwanted_list";

} // namespace switchyard
