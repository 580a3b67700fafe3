#pragma once

#include "core/graph/graph.h"
#include "core/ops/op.h"

#include <unordered_set>

namespace switchyard {

using NodeSet = std::unordered_set<NodeId>;

/// The region's constants, and what is computed from those alone, such as dequantised weights. They are the same in
/// every run, so they are copied or moved to where they are needed, and never handed over.
inline NodeSet findFixedNodes(const Region &region)
{
    NodeSet fixed;
    const auto isFixed = [&fixed](Value input) {
        return !input || roleOf(*input.node) == Role::Constant || fixed.contains(input.node->id);
    };
    for (const Node *node : region.nodes) {
        if (roleOf(*node) != Role::Input && node->regions.empty() && !isStateful(*node)
            && std::ranges::all_of(node->inputs, isFixed))
            fixed.insert(node->id);
    }
    return fixed;
}

} // namespace switchyard
