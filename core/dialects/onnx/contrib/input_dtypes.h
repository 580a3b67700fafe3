#pragma once

#include "core/ops/kernel_call.h"

namespace switchyard::contrib {

/// Throws Error if two inputs that ONNX Runtime's schema gives one type have different dtypes. An expansion that widens
/// its inputs would not notice, and `verify` would then pass a model that ONNX Runtime refuses.
void requireAgreeingDTypes(const KernelCall &call);

} // namespace switchyard::contrib
