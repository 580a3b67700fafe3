#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

namespace switchyard::math {

/// NumPy's notation, such as "...ij,jk->...ik". With no arrow, the result has the letters that come once, sorted.
Dims einsumDims(std::string_view equation, std::span<const Dims> operands);
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);

} // namespace switchyard::math
