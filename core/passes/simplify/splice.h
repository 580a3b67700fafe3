#pragma once

#include "core/analysis/effects.h"
#include "core/graph/graph_edit.h"

namespace switchyard {

/// Puts the nodes of one region in the place of its owner, whose outputs become `results`. What the owner waited
/// for, the nodes now wait for; and what waited for the owner waits for their effects. Returns the nodes moved.
///
/// An owner inside another must be spliced after it.
std::vector<NodeId> splice(Graph &graph, GraphEdit &edit, const Effects &effects, Node &owner, Region *region,
                           Values results);

/// Gives `owner` a control edge from each dependency that follows a use of state. Its nodes inherit those when they
/// are inlined, so that they still see the same writes.
void waitForWrites(const Effects &effects, Node &owner);

} // namespace switchyard
