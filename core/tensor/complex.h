#pragma once

#include "core/tensor/dtype.h"

#include <complex>

namespace switchyard {

// Apart from dtype.h because <complex> is slow to compile, and few files need it.
template <>
inline constexpr DType dtypeOf<std::complex<float>> = DType::Complex64;
template <>
inline constexpr DType dtypeOf<std::complex<double>> = DType::Complex128;

} // namespace switchyard
