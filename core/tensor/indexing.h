#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/elementwise.h"

// Reading and writing by index, for every dtype. An index out of range is an Error.

namespace switchyard::math {

/// What a negative index means: nothing to TensorFlow, and a place from the end to ONNX.
enum class Negative { Refused, FromEnd };

/// The first `batchRank` axes are shared by `x` and `indices`.
Dims gatherDims(const Dims &dims, const Dims &indices, int64_t axis, int64_t batchRank = 0);
Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis = 0, int64_t batchRank = 0,
              Negative negative = Negative::Refused);

/// The last axis of `indices` holds coordinates. Its size must be known.
Dims gatherNdDims(const Dims &dims, const Dims &indices, int64_t batchRank = 0);
Tensor gatherNd(const Tensor &x, const Tensor &indices, int64_t batchRank = 0, Negative negative = Negative::Refused);

/// result[i][j] = x[i][indices[i][j]] for axis 1, and so on. Negative indices count from the end.
Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis);

/// How a scatter joins the old value and the new. With none, the last one written stays.
using Combiner = std::optional<Binary>;

/// Each gives a copy of `x` with `updates` written where the gather of the same name would read. For scatter(), which
/// is along axis 0, `updates` may also be a scalar.
Tensor scatter(const Tensor &x, const Tensor &indices, const Tensor &updates, Combiner combiner = {});
Tensor scatterNd(const Tensor &x, const Tensor &indices, const Tensor &updates, Combiner combiner = {},
                 Negative negative = Negative::Refused);
Tensor scatterElements(const Tensor &x, const Tensor &indices, const Tensor &updates, int64_t axis,
                       Combiner combiner = {});

/// The two that the rest are built on. `x` is seen as rows of `rowSize` elements, which `rows` must lie among.
/// scatterRows() skips the update of a negative row.
Tensor gatherRows(const Tensor &x, std::span<const int64_t> rows, int64_t rowSize, Dims resultDims);
Tensor scatterRows(const Tensor &x, std::span<const int64_t> rows, int64_t rowSize, const Tensor &updates,
                   Combiner combiner);

/// An index out of range gives a line that is all `off`.
Dims oneHotDims(const Dims &indices, int64_t depth, int64_t axis);
Tensor oneHot(const Tensor &indices, int64_t depth, int64_t axis, const Tensor &on, const Tensor &off,
              Negative negative = Negative::Refused);

/// The Int64 [count, rank] coordinates of the elements that are not zero or false.
Tensor nonZeroCoordinates(const Tensor &x);

/// start, start + delta, ... short of limit. All three are scalars of one real dtype.
int64_t rangeLength(const Tensor &start, const Tensor &limit, const Tensor &delta);
Tensor range(const Tensor &start, const Tensor &limit, const Tensor &delta);
/// The Int64 vector 0, 1, ... count - 1.
Tensor iota(int64_t count);

} // namespace switchyard::math
