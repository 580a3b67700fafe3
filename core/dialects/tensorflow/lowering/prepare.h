#pragma once

#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"

namespace switchyard::lowering {

/// Throws Error if the graph has dataflow control flow, or nests deeper than an ONNX file can.
void requireExpressibleControlFlow(const Graph &graph);

/// ONNX has no control edges. Removes them, with Asserts, Prints and all that only those need, and warns of it. Other
/// effects stay, as control results.
bool dropControlEdges(Graph &graph, PassContext &context);

} // namespace switchyard::lowering
