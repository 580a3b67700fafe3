#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

// For square matrices of real floats in the last two axes.

namespace switchyard::math {

/// The axes before the matrices.
Dims batchOfSquares(const Dims &dims);

/// The x of a x = b. The batch axes broadcast. Throws Error if `a` is singular.
Dims solvedDims(const Dims &a, const Dims &b);
Tensor solve(const Tensor &a, const Tensor &b);
Tensor inverse(const Tensor &a);

/// The Float64 factors, along a last axis, whose product is the determinant.
Tensor determinantFactors(const Tensor &a);
Tensor determinant(const Tensor &a);

/// The lower factor, from the lower triangle. It is NaN where the matrix is not positive definite.
Tensor cholesky(const Tensor &a);

} // namespace switchyard::math
