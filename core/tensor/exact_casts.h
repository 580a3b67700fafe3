#pragma once

#include "core/tensor/dtype.h"

namespace switchyard {

/// Whether every value of one dtype is also a value of the other. False unless both are booleans, integers or floats,
/// and neither is narrow.
bool castsExactly(DType from, DType to);

} // namespace switchyard
