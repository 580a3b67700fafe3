#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/elementwise.h"

namespace switchyard::math {

/// Of booleans, Min is "all" and Max is "any". NaN wins both. The mean of integers is truncated.
enum class Reduction { Sum, Product, Mean, Min, Max };

Dims reducedDims(const Dims &dims, std::span<const int64_t> axes, bool keepDims);
Tensor reduce(Reduction reduction, const Tensor &x, std::span<const int64_t> axes, bool keepDims);

/// The Int64 place of the Min or the Max along an axis, which goes. Of equal ones it is the first, unless `last`.
Tensor argReduce(Reduction reduction, const Tensor &x, int64_t axis, bool last = false);

/// Running sums (Add) or products (Multiply). An exclusive one leaves out the element itself.
Tensor accumulate(Binary op, const Tensor &x, int64_t axis, bool exclusive, bool reverse);

Tensor softmax(const Tensor &x, int64_t axis);
Tensor logSoftmax(const Tensor &x, int64_t axis);

/// The mean and the population variance, with the reduced axes kept.
struct Moments {
    Tensor mean;
    Tensor variance;
};
Moments moments(const Tensor &x, std::span<const int64_t> axes);

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, where all broadcast and may be of any float dtypes. The
/// result has the dtype of `x`.
Tensor normalize(const Tensor &x, const Moments &moments, double epsilon, const Tensor &scale, const Tensor &offset);

/// A vector with one value for each place along an axis of `x`, shaped to broadcast against it.
Tensor alongAxis(const Tensor &values, const Tensor &x, int64_t axis);

} // namespace switchyard::math
