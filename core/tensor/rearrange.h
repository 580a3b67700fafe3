#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

// Functions that only move elements, and so work on every dtype. Axes may be negative.

namespace switchyard::math {

/// `value` has one element.
Tensor fill(Dims dims, const Tensor &value);
Tensor broadcastTo(const Tensor &x, const Dims &dims);

Dims tiledDims(const Dims &dims, const Dims &multiples);
Tensor tile(const Tensor &x, const Dims &multiples);

/// Axis i of the result is axis permutation[i] of the input.
Dims transposedDims(const Dims &dims, std::span<const int64_t> permutation);
Tensor transpose(const Tensor &x, std::span<const int64_t> permutation);
/// The permutation that takes one axis to another place, and leaves the rest in order.
Dims movingAxis(int rank, int64_t from, int64_t to);
Tensor moveAxis(const Tensor &x, int64_t from, int64_t to);

/// Some places along one axis.
struct SliceRange {
    int64_t start = 0;
    int64_t count = 0;
    int64_t step = 1;
};
using SliceRanges = SmallVector<SliceRange, 4>;

/// Python's begin:end:step, on an axis of a known size.
SliceRange pythonRange(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step);
SliceRanges wholeRanges(const Dims &dims);
/// There is one range for each axis.
Tensor slice(const Tensor &x, const SliceRanges &ranges);
Tensor sliceAxis(const Tensor &x, int64_t axis, int64_t start, int64_t count);
/// A copy of `x` in which `values`, broadcast, replace the slice.
Tensor replaceSlice(const Tensor &x, const SliceRanges &ranges, const Tensor &values);
/// x[index], with one axis less.
Tensor rowOf(const Tensor &x, int64_t index);

/// The dimensions of two tensors that are concatenated.
Dims concatDims(const Dims &a, const Dims &b, int64_t axis);
/// Both need at least one part.
Tensor concat(std::span<const Tensor> parts, int64_t axis);
Tensor stack(std::span<const Tensor> parts, int64_t axis = 0);
/// The sizes must add up to the axis.
Tensors split(const Tensor &x, int64_t axis, std::span<const int64_t> sizes);
Tensors unstack(const Tensor &x, int64_t axis = 0);

Tensor reverse(const Tensor &x, std::span<const int64_t> axes);
/// Reverses the first lengths[b] steps of each entry b of the batch.
Tensor reverseSequences(const Tensor &x, const Dims &lengths, int64_t timeAxis, int64_t batchAxis);
Tensor roll(const Tensor &x, int64_t axis, int64_t shift);

/// Of abc: Reflect gives cb|abc|ba, Symmetric ba|abc|cb, Edge aa|abc|cc, and Wrap bc|abc|ab.
enum class PadMode { Constant, Reflect, Symmetric, Edge, Wrap };
/// There is one count for each axis in `before` and in `after`. A negative one crops.
Dims paddedDims(const Dims &dims, const Dims &before, const Dims &after);
/// With no `value`, the constant is zero.
Tensor pad(const Tensor &x, const Dims &before, const Dims &after, PadMode mode = PadMode::Constant,
           const Tensor &value = {});

/// A reshape, a transpose and another reshape, which is how blocks move between space and depth or batch. Its
/// dimensions may be unknown.
struct Shuffle {
    Dims split;
    Dims permutation;
    Dims result;
};
Tensor shuffle(const Tensor &x, const Shuffle &how);

/// For images of four dimensions. Within the depth, the place in the block varies slowest unless `channelMajor`.
Shuffle spaceToDepth(const Dims &dims, int64_t block, bool channelsFirst);
Shuffle depthToSpace(const Dims &dims, int64_t block, bool channelsFirst, bool channelMajor = false);
/// `blocks` has a size for each axis that follows the batch.
Shuffle spaceToBatch(const Dims &dims, const Dims &blocks);
Shuffle batchToSpace(const Dims &dims, const Dims &blocks);

} // namespace switchyard::math
