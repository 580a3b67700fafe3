#pragma once

namespace switchyard {
class OpRegistry;
}

namespace switchyard::onnx_ops {

/// Gives expansions to some ops that have kernels of their own, so that they can be written for a runtime or an opset
/// that lacks them. No expansion may lead back to its own op.
void addFallbackExpansions(OpRegistry &ops);

} // namespace switchyard::onnx_ops
