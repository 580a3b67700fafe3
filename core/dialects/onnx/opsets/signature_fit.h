#pragma once

#include "core/dialects/onnx/opsets/restatement.h"

namespace switchyard::opsets {

/// Holds a node to the signature of the version that it has reached. Small dtypes that this lacks are widened, and
/// narrowed again afterwards. Throws Error for any other dtype, and for an attribute, an input or an output too many.
void fitToSignature(Restatement &step);

} // namespace switchyard::opsets
