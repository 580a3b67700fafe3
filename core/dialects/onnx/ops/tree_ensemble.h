#pragma once

#include "core/ops/registry.h"

namespace switchyard::onnx_ops {

/// ai.onnx.ml's TreeEnsemble: from [batch, features] to [batch, targets].
void inferTreeEnsemble(InferCall &call);
void evaluateTreeEnsemble(KernelCall &call);

} // namespace switchyard::onnx_ops
