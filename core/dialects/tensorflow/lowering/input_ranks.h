#pragma once

#include "core/graph/graph.h"
#include "core/support/error.h"

namespace switchyard::lowering {

/// ONNX needs the rank of an input. Gives each that has none the first of these, and warns of it:
///
/// 1. the rank that its users demand;
/// 2. that of its default, or 0 if it decides a branch or a loop;
/// 3. 0 if old TensorFlow would have written a scalar so, and no user speaks against it.
///
/// Any other is left without a rank, which ONNX Runtime accepts and the writer warns of.
///
/// Needs:  inferred types.
/// Gives:  inferred types.
void declareInputRanks(Graph &graph, Diagnostics &warnings);

} // namespace switchyard::lowering
