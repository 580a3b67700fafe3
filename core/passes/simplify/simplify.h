#pragma once

#include "core/passes/pass.h"

#include <functional>

namespace switchyard {

// Each of these needs keepEffects() to have run, and leaves unstructured control flow alone. What it leaves dead is
// for dropDeadNodes() to remove.

/// Replaces each call with its function's nodes, whose names get the call's as a prefix.
bool inlineCalls(Graph &graph, PassContext &context);

/// Replaces each node whose op a runtime `lacks` with its expansion, if it has one, in the graph's opset. Values keep
/// their names. A node whose expansion cannot be built from what is known before a run stays, with a refusal.
bool inlineExpansions(Graph &graph, PassContext &context, const std::function<bool(OpId)> &lacks);

/// Drops Identities and NoOps, and the control edges that order nothing, such as those from a branch's pivot.
bool dropIdentities(Graph &graph, PassContext &context);

/// Takes out of each loop the values that it never changes, and out of each conditional those that every branch
/// gives alike. That can leave a loop unused, so without folding it takes only handles, as freezing variables needs.
bool bypassUnchangedValues(Graph &graph, PassContext &context);

/// Eliminates common subexpressions: a node gives way to an earlier one, of its own region or one around it, that
/// applies the same op to equal inputs, and that one gains its origins. So does a constant, though a small one only
/// within its region. It does nothing if folding is off.
///
/// Never merged: ops with state, regions or control edges, random and unknown ops, handles, and what is always left to
/// the runtime, such as quantisers. Cost: linear; a large constant is read only if another starts alike.
bool mergeDuplicates(Graph &graph, PassContext &context);

/// Where two small integer tensors hold the same symbolic sizes, as the shapes of a layer's input and output do, the
/// later gives way to the earlier. Needs sizes that were found for rewriting. It does nothing if folding is off.
bool mergeEqualSizes(Graph &graph, PassContext &context);

/// Replaces what can be computed ahead of time with constants, a conditional whose branch is decided with that
/// branch, and a loop that is never entered with its first values. It does nothing if folding is off.
///
/// Never folded: ops with state, ops that fail, handles, and a result much larger than what it came from.
bool foldConstants(Graph &graph, PassContext &context);

bool dropDeadNodes(Graph &graph, PassContext &context);

/// Repeats the passes above, and the dialect's own, until they change nothing. Needs a graph that was pruned before it
/// was structured.
bool simplify(Graph &graph, PassContext &context);

} // namespace switchyard
