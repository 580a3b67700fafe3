#pragma once

#include "core/passes/pass.h"

namespace switchyard {

// TensorFlow lets a placeholder be made inside a cond or a loop. An If or a While has no place for an input.

/// Frees inputs from the pivots that would draw them into a branch or a body.
///
/// A placeholder made inside a cond has a control edge from a pivot, which ties it to its branch. If it has no default,
/// or a constant one, an Identity of it takes over that edge. An input with no default also loses its other control
/// edges, which TensorFlow ignores for an input that is fed.
bool liftInputs(Graph &graph, PassContext &context);

/// Structuring moves an input into a region along with what computes its default. This moves an input in a branch back
/// to the root, and computes its default in a conditional of its own. An input stops being one if it lies in a loop,
/// where TensorFlow cannot feed it either, or if its default has state and so cannot be computed twice.
bool retireInnerInputs(Graph &graph, PassContext &context);

} // namespace switchyard
