#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Drops the ONNX ops that change nothing, and combines those that one op can do, and simplifies again as long as
/// that finds any. It does nothing if folding is off.
///
/// Needs:  a simplified graph. One that was lowered from TensorFlow is not for it: the lowering has shortcuts of its
///         own, and detours that this would undo.
/// Gives:  the same values, bit for bit, except that what is fused into a product or a convolution rounds otherwise.
/// Cost:   linear in the edges for each round. Real models take two or three.
bool shortenOnnx(Graph &graph, PassContext &context);

} // namespace switchyard
