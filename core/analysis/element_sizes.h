#pragma once

#include "core/ops/sizes/size_call.h"

namespace switchyard {

/// Follows sizes through the elements of small integer and boolean tensors: out of a Shape, through ops that copy, and
/// through arithmetic and comparisons. It leaves alone those that the op's own rule has found.
void inferElementSizes(SizeCall &call);

} // namespace switchyard
