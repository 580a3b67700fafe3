#pragma once

#include "core/passes/flatten/flattening.h"

namespace switchyard {

/// Replaces each conditional that must go with all of its branches and a choice among their results, and each list
/// that must go with its items. The two are one sweep, because a list's length often differs between branches.
///
/// Gives:  the same values, and no failure from a branch that was not taken. What cannot be made so stays,
///         with an obstacle in `flattening`. A list that a kept loop only appends to becomes rows that the loop stacks.
/// Cost:   linear in the nodes, and once more for each obstacle.
bool makeSelects(Graph &graph, PassContext &context, Flattening &flattening);

/// The same for only the lists that pass through no conditional, since their lengths may tell the count of a loop.
bool removePlainLists(Graph &graph, PassContext &context, Flattening &flattening);

} // namespace switchyard
