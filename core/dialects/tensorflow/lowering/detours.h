#pragma once

#include "core/dialects/onnx/building/onnx_builder.h"

namespace switchyard::lowering {

/// Gives the op's result by way of other ops where ONNX Runtime, or its default optimiser, would get it wrong.
/// Null if the op is safe as it is.
///
/// The optimiser also removes nodes and so brings others together. A detour therefore looks at an op and what it
/// reads, and never at what reads it.
Term takeDetour(const Application &application);

/// Sigmoid with all its digits in the lower tail, where ONNX Runtime's is right only to about 1e-7.
Term preciseSigmoid(Term x);

} // namespace switchyard::lowering
