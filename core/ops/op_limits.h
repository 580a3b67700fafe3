#pragma once

#include "core/graph/node.h"

// Where a definition must not be used, although we have it.

namespace switchyard {

/// The last opset that each of our ONNX definitions was checked against. Before raising it, read the new opset's
/// changes, and have its node tests pass in tests/interop/onnx_node_tests.py.
inline constexpr int lastCheckedOpset = 25;

/// A later version may mean anything, so such an op counts as unknown: it is kept, but never run, folded or inferred.
bool isPastLastChecked(OpId id);

/// Whether the node must not be folded on these inputs: a runtime chooses the kernels around it by it, or runtimes
/// differ on its value. Throws Error if the node is malformed.
bool isLeftToRuntime(const Node &node, const Tensors &inputs);

} // namespace switchyard
