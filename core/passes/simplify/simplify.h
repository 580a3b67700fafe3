#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

#include <stop_token>

namespace switchyard {

// Each of these needs keepEffects() to have run, leaves unstructured control flow alone, and returns whether it
// changed the graph. What it leaves dead is for prune() to remove.

/// Replaces each call with its function's nodes, whose names get the call's as a prefix.
bool inlineCalls(Graph &graph, PassReport &report);

/// Drops Identities and NoOps, and the control edges that order nothing, such as those from a branch's pivot.
bool dropIdentities(Graph &graph, PassReport &report);

/// Takes out of each loop the values that it never changes, and out of each conditional those that every branch
/// gives alike. That can leave a loop unused, so `handlesOnly` limits it to what freezing variables needs.
bool bypassUnchangedValues(Graph &graph, PassReport &report, bool handlesOnly = false);

/// Turns each variable that has a saved value and is only read into a constant.
bool freezeVariables(Graph &graph, PassReport &report);

/// Replaces what can be computed ahead of time with constants, a conditional whose branch is decided with that
/// branch, and a loop that is never entered with its first values.
///
/// Never folded: ops with state, ops that fail, handles, and a result much larger than what it came from.
bool foldConstants(Graph &graph, PassReport &report, const std::stop_token &stop = {});

/// Repeats the passes above, and pruning, until they change nothing. Without `fold`, foldConstants() is left out.
/// Needs a graph that was pruned before it was structured. `afterEachPass` may check it.
void simplify(Graph &graph, bool fold, PassReport &report, const std::stop_token &stop = {},
              void (*afterEachPass)(const Graph &) = nullptr);

} // namespace switchyard
