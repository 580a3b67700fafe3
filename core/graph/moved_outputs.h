#pragma once

// Dropping a dead output of an If or a loop renumbers those after it, so "while:3" may no longer be the file's.

#include "core/graph/node.h"

namespace switchyard {

inline constexpr std::string_view firstMovedOutputAttribute = "_switchyard_first_moved_output";

inline bool hasMoved(Value value)
{
    return value.index >= value.node->attributeOr<int64_t>(firstMovedOutputAttribute, INT64_MAX);
}

inline void noteMovedOutputs(Node &node, int first)
{
    if (first < node.outputCount() && !hasMoved(node.output(first)))
        node.attributes.set(firstMovedOutputAttribute, int64_t{first});
}

} // namespace switchyard
