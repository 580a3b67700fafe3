#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// A value's name after those of the nodes whose functions or subgraphs it lies in, such as "call/dense/Relu". The
/// file keeps names unique only within one function.
inline std::string tensorPath(Value value)
{
    std::string path = value.name();
    for (const Region *region = value.node->parent; region->owner; region = region->enclosing()) {
        if (!region->sourceName.empty())
            path.insert(0, region->owner->name + "/");
    }
    return path;
}

} // namespace switchyard
