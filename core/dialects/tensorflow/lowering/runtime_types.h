#pragma once

#include "core/dialects/onnx/building/onnx_builder.h"

namespace switchyard::lowering {

/// Whether every value of one dtype is also a value of the other.
bool holdsExactly(DType from, DType to);

/// Emits the op, between casts if ONNX or ONNX Runtime lacks it for the dtype. Warns if those lose precision, and
/// throws Error if no cast will do.
Terms emitInRuntimeTypes(const Application &application);

} // namespace switchyard::lowering
