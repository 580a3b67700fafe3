#pragma once

#include "core/diagram/hierarchy.h"

namespace switchyard::diagram {

/// What grouping needs to know of a box.
struct BoxTraits {
    /// With its name scopes, such as "encoder/layer_1/MatMul".
    std::string_view name;
    bool used = true;
    /// It is, or holds, a loop, a cond or a node of one.
    bool controlFlow = false;
    /// For the nodes of which a frame has one for each variable, their op.
    std::string_view bank;
    /// It never goes into a group.
    bool pinned = false;
};

/// Puts the children of a box that has too many into nested groups, which it appends to `boxes` and `traits`.
///
/// What no output needs goes into one group. The rest is grouped by name scope; then, while there are still too many,
/// by repeated block, and by runs in the order of the program.
void groupChildren(std::vector<Box> &boxes, int container, std::vector<BoxTraits> &traits);

} // namespace switchyard::diagram
