#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Restates each If and While with Switch, Merge and frame nodes, as TensorFlow 1 would have built it: the inverse
/// of structuring. Needs predicates that are scalar booleans. Each new node is its own origin.
void toSwitchMergeForm(Graph &graph);

} // namespace switchyard
