#pragma once

#include "core/tensor/tensor.h"

namespace switchyard::math {

/// The discrete Fourier transform along an axis, which is first cut or padded with zeros to `length`. The input is
/// real or complex, and the result Complex128. The inverse divides by the length.
Tensor fourier(const Tensor &x, int64_t axis, int64_t length, bool inverse);

/// The Float64 signal of `length` whose transform begins with `spectrum`, which is cut or padded to length / 2 + 1.
Tensor inverseRealFourier(const Tensor &spectrum, int64_t axis, int64_t length);

} // namespace switchyard::math
