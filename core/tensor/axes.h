#pragma once

#include "core/tensor/shape.h"

#include <span>

/// The mathematics of tensors, for the ops of every framework. All of it throws Error on input that it cannot take.
///
/// A function named ...Dims gives the dimensions of a result. It accepts unknownDim and then claims only what holds
/// whenever the computation succeeds, so that a kernel and its type rule share it.
namespace switchyard::math {

inline int rankOf(const Dims &dims)
{
    return static_cast<int>(dims.size());
}

/// An axis in [-rank, rank) as one in [0, rank).
int normalizeAxis(int64_t axis, int rank);

/// For each axis, whether it is among `axes`, which may be negative and may repeat.
using AxisSet = SmallVector<bool, 8>;
AxisSet axisSet(std::span<const int64_t> axes, int rank);

/// 0, 1, ... up to `end`, from `first`.
Dims axisRange(int64_t first, int64_t end);

/// dims[first, end).
Dims subDims(const Dims &dims, int first, int end);
Dims dimsFrom(const Dims &dims, int first);
Dims joinDims(Dims front, const Dims &back);
Dims withDim(Dims dims, int axis, int64_t dim);
Dims withoutAxis(Dims dims, int axis);

/// Arithmetic in which an unknown operand gives an unknown result, and overflow an Error.
int64_t addDims(int64_t a, int64_t b);
int64_t multiplyDims(int64_t a, int64_t b);
int64_t productOfDims(const Dims &dims);
/// Also throws Error unless `divisor` is positive and divides `dim`.
int64_t divideDim(int64_t dim, int64_t divisor);

/// What is known of dimensions that must be equal.
int64_t sameDim(int64_t a, int64_t b);
Dims sameDims(const Dims &a, const Dims &b);

/// `what` starts the message, as in "The filter".
void requireRank(const Dims &dims, int rank, const char *what);
void requireRankAtLeast(const Dims &dims, int rank, const char *what);

/// NumPy's broadcasting.
Dims broadcastDims(const Dims &a, const Dims &b);
/// `wanted` may hold one -1, which stands for the rest.
Dims reshapedDims(const Dims &dims, Dims wanted);
/// `axes` are places in the result.
Dims unsqueezedDims(const Dims &dims, std::span<const int64_t> axes);
/// With no axes, all of size 1 go; then no dimension may be unknown.
Dims squeezedDims(const Dims &dims, std::span<const int64_t> axes);

/// `count` sizes of `chunk` that add up to `dim`, so that the last are smaller.
Dims chunkSizes(int64_t dim, int64_t chunk, int64_t count);

/// A tensor seen as [outer, length, inner] around one axis.
struct AxisView {
    AxisView(const Dims &dims, int axis);
    int64_t outer = 1;
    int64_t length = 1;
    int64_t inner = 1;
};

/// The quotient rounded up, for a >= 0 and b > 0.
inline int64_t divideRoundingUp(int64_t a, int64_t b)
{
    return a / b + (a % b != 0 ? 1 : 0);
}

} // namespace switchyard::math
