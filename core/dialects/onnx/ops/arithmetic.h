#pragma once

#include "core/ops/registry.h"

namespace switchyard::onnx_ops {

/// Sets Op::arithmetic wherever that is not one operation for each element. All ops must have been added.
void addArithmeticRules(OpRegistry &ops);

} // namespace switchyard::onnx_ops
