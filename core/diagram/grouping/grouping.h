#pragma once

#include "core/diagram/hierarchy.h"

namespace switchyard::diagram {

/// Puts the children of each box into nested groups, which it appends to the tree.
///
/// What no output needs goes into one group. The rest is grouped by the author's modules, then into repeats of
/// identical blocks, and only while there are still too many into slices. docs/pictures.md gives the rules.
///
/// Needs:  a tree with no groups, in which each box comes after its parent. `used` is by node id. A box with at most
///         `fewest` children is left as it is.
/// Cost:   near linear in the nodes and edges, for each level of groups.
void groupBoxes(const Graph &graph, const Region &root, const Folding &folding, const std::vector<bool> &used,
                size_t fewest, Hierarchy &tree);

} // namespace switchyard::diagram
