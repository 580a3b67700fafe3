#pragma once

#include "core/passes/flatten/emitter.h"
#include "core/passes/flatten/flattening.h"

namespace switchyard {

/// Whether a value of the region can be handed out to the root. It cannot leave a function or a loop's condition.
bool canReportFrom(const Region &region);

/// Makes the output `assumptionsOutput` false in any run in which one of these nodes, each a boolean scalar, gives
/// false. One that does not run breaks nothing: a conditional or a loop around it gets one more output.
void requireAll(Graph &graph, std::span<Node *const> checks, PassReport &report);

/// For each branch of a conditional, a boolean scalar that tells whether it is the one to run.
Values branchConditions(Emitter &emit, const Node &conditional);

/// Replaces each outermost conditional whose branch the user assumes with that branch, and requires the assumption.
/// The branch gets the guards that exist, so that a run which breaks the assumption is likely to finish.
bool takeBranches(Graph &graph, PassContext &context, Flattening &flattening);

} // namespace switchyard
