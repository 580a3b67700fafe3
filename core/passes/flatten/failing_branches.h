#pragma once

#include "core/passes/flatten/flattening.h"

namespace switchyard {

/// Replaces a conditional that the runtime would refuse with its only branch after which the model can run at all.
/// PyTorch's squeeze is such a one: where it keeps the axis, the next layer gets a rank that it refuses.
///
/// Gives:  the same values in every run that succeeded. Nothing is assumed. It changes one conditional at most.
/// Cost:   that of `simplify` for each branch that it tries. It tries only the root's conditionals that test sizes,
///         and whose rank is open.
bool dropFailingBranches(Graph &graph, PassContext &context, Flattening &flattening);

} // namespace switchyard
