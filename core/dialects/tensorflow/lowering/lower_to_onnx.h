#pragma once

#include "core/passes/pass.h"

namespace switchyard {

inline constexpr int loweredOpset = 17;

/// Restates a TensorFlow graph in ONNX's ops. If folding is on, what has become constant is computed.
///
/// Needs:  structured control flow, with calls inlined.
/// Gives:  the same outputs in every run that succeeds in TensorFlow, with types inferred. Inputs and outputs keep
///         their names. Nodes have new ids, and the origins of the nodes that they came from.
///         A node that is refused stays as TensorFlow's op, without its functions and control edges. The graph can then
///         be drawn and written, but running it proves nothing.
/// Throws Error if no ONNX graph can hold the control flow: Switch or Merge nodes, or nesting that is too deep.
bool lowerToOnnx(Graph &graph, PassContext &context);

/// Whether there is a rule for one of TensorFlow's ops. A rule may still refuse some uses of it.
bool hasOnnxLowering(OpId op);

} // namespace switchyard
