#pragma once

#include "core/passes/onnx/rules.h"

namespace switchyard::lowering {

/// The buffer that a list, new from `maker`, becomes once its first elements are `rows`, of which there are `count`
/// if that is positive.
Term bufferStartingWith(const Call &maker, Term rows, Term count);

} // namespace switchyard::lowering
