#pragma once

#include "core/dialects/tensorflow/lowering/uses.h"

namespace switchyard::lowering {

/// Whether an error of 1e-7 in a value between 0 and 1 could show, because something after it may magnify or rank
/// small numbers. False only if every use is known to be harmless, as an output, a layer or a gate is.
bool needsSmallDigits(Value value, const Uses &uses);

} // namespace switchyard::lowering
