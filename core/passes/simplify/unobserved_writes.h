#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Removes each variable that can affect no output, in this run or a later one, with all that writes it. The seed
/// that a Keras layer advances for a dropout mask that it does not use is one.
///
/// Needs:  a pruned graph with no control edges, in which only control results keep effects alive.
/// Gives:  a variable stays, with all its writes, if an output or an effect that stays needs a value read from it.
/// Cost:   a pruning for each link in the longest chain of variables that are written from each other.
bool dropUnobservedWrites(Graph &graph, PassContext &context);

} // namespace switchyard
