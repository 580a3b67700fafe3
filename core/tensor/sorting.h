#pragma once

#include "core/tensor/axes.h"
#include "core/tensor/tensor.h"

// These order reals, booleans and strings. NaN comes after every number.

namespace switchyard::math {

/// The Int64 places along an axis of its `k` largest or smallest elements, best first. Of equal ones the first wins.
Tensor topPlaces(const Tensor &x, int64_t k, int64_t axis, bool largest = true);

/// The distinct slices along an axis. NaN differs from itself.
struct Distinct {
    Tensor values;
    Dims firstPlaces;
    Dims counts;
    /// For each slice of the input, its place in `values`.
    Dims inverse;
};
/// In the order in which they first appear, unless `sorted`.
Distinct distinct(const Tensor &x, int64_t axis, bool sorted = false);

/// For each of `values`, the Int64 place at which it would go into the same row of `sorted`: before its equals, or
/// after them. Both are matrices.
Tensor searchSorted(const Tensor &sorted, const Tensor &values, bool afterEquals);

} // namespace switchyard::math
