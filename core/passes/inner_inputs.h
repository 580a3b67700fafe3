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

/// An input that structuring has moved into a region, along with what computes its default, is an input no more.
void retireInnerInputs(Graph &graph, Diagnostics &warnings);

} // namespace switchyard
