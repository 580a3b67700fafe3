#pragma once

#include "core/graph/node.h"
#include <algorithm>

namespace switchyard {

/// A region's label as a part of a path, such as "then/" or "case2/".
inline std::string pathPartOf(const Region &region)
{
    std::string part = region.label() + "/";
    std::erase(part, ' ');
    return part;
}

/// Whether another region of the same node has a node or a value that is named as this one is.
inline bool hasNamesakeInSibling(const Node &node, const std::string &name)
{
    const auto isNamed = [&](const Node *other) {
        return other->name == name || std::ranges::count(other->outputNames, name) > 0
               || (node.outputNames.empty() && other->name == node.name);
    };
    return std::ranges::any_of(node.parent->owner->regions, [&](const Region *region) {
        return region != node.parent && std::ranges::any_of(region->nodes, isNamed);
    });
}

/// A value's name after those of the nodes whose functions or subgraphs it lies in, such as "call/dense/Relu". The
/// file keeps names unique only within one function, so a region's label tells namesakes apart: "if/then/x".
inline std::string tensorPath(Value value)
{
    std::string path = value.name();
    for (const Node *node = value.node; node->parent->owner; node = node->parent->owner) {
        const Region &region = *node->parent;
        if (region.sourceName.empty())
            continue;
        const bool needsLabel = hasNamesakeInSibling(*node, node == value.node ? value.name() : node->name);
        path.insert(0, region.owner->name + "/" + (needsLabel ? pathPartOf(region) : ""));
    }
    return path;
}

} // namespace switchyard
