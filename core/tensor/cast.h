#pragma once

#include "core/tensor/narrow.h"

namespace switchyard::math {

/// Between any numeric or boolean dtypes. Floats are truncated towards zero, integers wrap, and complex numbers lose
/// their imaginary part. A float that an integer cannot hold gives what x86 gives.
Tensor cast(const Tensor &tensor, DType dtype);
/// The same, to a narrow float, where cast() does not saturate.
Tensor castToNarrowFloat(const Tensor &tensor, DType dtype, Overflow overflow,
                         PowerRounding rounding = PowerRounding::Nearest);

/// The dtype in which arithmetic on `dtype` is done: float32, float64, int32, int64, uint64, complex128 or, for all
/// that is no number, itself. Few loops then need to be compiled.
DType computeDType(DType dtype);
Tensor widened(const Tensor &tensor);

Tensor scalarOf(DType dtype, double value);
/// The extreme values of a real or boolean dtype. For floats they are infinite unless `finite`.
Tensor lowestOf(DType dtype, bool finite = false);
Tensor highestOf(DType dtype, bool finite = false);

/// The same bytes as another dtype. A wider one consumes the last axis, and a narrower one adds an axis.
Dims bitcastDims(Dims dims, DType from, DType to);
Tensor bitcast(const Tensor &tensor, DType dtype);

} // namespace switchyard::math
