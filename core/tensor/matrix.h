#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/float_kernels.h"
#include "core/tensor/tensor.h"

namespace switchyard::math {

/// The product of the matrices in the last two axes. The axes before them broadcast.
Dims matMulDims(const Dims &a, const Dims &b, bool transposeA = false, bool transposeB = false);
Tensor matMul(const Tensor &a, const Tensor &b, bool transposeA = false, bool transposeB = false);

/// As checkWork() counts it: that of so many sums of `depth` products.
double productWork(DType dtype, int64_t results, int64_t depth);

/// The elements, for multiplyMatrices(). It reads floats at any address, so weights in a file need no aligned copy.
const char *factorData(const Tensor &factor);

/// For a dtype that computeDType() gives. Only floats may use threads.
void multiplyMatrices(DType dtype, const void *a, const void *b, void *c, const ProductSizes &sizes);

/// Zeroes each matrix outside the diagonals from `lowest` to `highest`; 0 is the main one, and 1 lies above it.
Tensor keepDiagonals(const Tensor &x, int64_t lowest, int64_t highest);

} // namespace switchyard::math
