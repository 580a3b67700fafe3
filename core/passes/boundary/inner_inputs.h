#pragma once

#include "core/graph/graph.h"
#include "core/support/error.h"

namespace switchyard {

// TensorFlow lets a placeholder be made inside a cond or a loop. An If or a While has no place for an input.

/// Frees inputs from the pivots that would draw them into a branch or a body.
///
/// One with no default, or a constant one, leaves its pivots to an Identity behind it. One with no default waits for
/// nothing else, as a fed one does not in TensorFlow.
void liftInputs(Graph &graph);

/// Structuring moves an input into a region along with what computes its default. One in a branch goes back to the
/// root, behind a conditional of its own that computes the default. One in a loop, which TensorFlow does not let be fed
/// either, or whose default has state and so cannot be computed twice, is an input no more.
void retireInnerInputs(Graph &graph, Diagnostics &warnings);

} // namespace switchyard
