#pragma once

#include "core/analysis/dataflow_scopes.h"
#include "core/passes/pass.h"

namespace switchyard {

/// Whether it has a Switch, a Merge or a frame op, at any depth.
bool hasDataflowControl(const Region &region);

/// Replaces each frame of Enter, Merge, Switch, NextIteration and Exit nodes with a While, innermost first.
///
/// Gives:  the While's outputs have the Exits' names. A frame that is no while loop stays, as do those around it,
///         with a diagnostic.
/// Cost:   near linear in the edges. Polls for cancelling once per frame.
bool framesToWhile(Graph &graph, PassContext &context);

/// Replaces each group of Switch and Merge nodes on one predicate with an If or a Case.
///
/// Needs:  loops are While nodes already; a frame that is left is kept whole, with the cond around it.
/// Gives:  the outputs have the Merges' names. A Merge that is no choice between branches stays, as does the cond
///         around it, with a diagnostic.
/// Cost:   near linear in the edges. Polls for cancelling once per If.
bool switchMergeToIf(Graph &graph, PassContext &context);

/// Its last step. Wherever a value is used outside the branch that computes it, makes it a result of the conditionals
/// between. Their other branches give a stand-in of the same dtype, which the user never sees: it runs under the same
/// guard.
void exportBranchValues(Graph &graph);

/// Warns of a dataflow node that belongs to no loop or cond, unless one of those passes has said why it left some.
bool warnOfStrays(Graph &graph, PassContext &context);

/// Reads off where each node of `original` went, from a later stage of it that those passes have structured. Null if
/// `original` has no dataflow control flow.
std::shared_ptr<const DataflowScopes> readScopes(const Graph &original, const Graph &structured, bool isComplete);

/// The same for all of a graph's nodes, needed or not. Unless Graph::scopes has them all, it structures a copy.
DataflowScopes findDataflowScopes(const Graph &graph);

} // namespace switchyard
