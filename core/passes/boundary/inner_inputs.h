#pragma once

#include "core/passes/pass.h"

namespace switchyard {

// TensorFlow lets a placeholder be made inside a cond or a loop. An If or a While has no place for an input.

/// Frees inputs from the pivots that would draw them into a branch or a body.
///
/// One with no default, or a constant one, leaves its pivots to an Identity behind it. One with no default waits for
/// nothing else, as a fed one does not in TensorFlow.
bool liftInputs(Graph &graph, PassContext &context);

/// Structuring moves an input into a region along with what computes its default. One in a branch goes back to the
/// root, behind a conditional of its own that computes the default. One in a loop, which TensorFlow does not let be fed
/// either, or whose default has state and so cannot be computed twice, is an input no more.
bool retireInnerInputs(Graph &graph, PassContext &context);

} // namespace switchyard
