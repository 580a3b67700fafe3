#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// The values that one tensor took, one after another, as a single tensor.
///
/// They lie along a new first axis, and smaller ones are padded. A decoder is the exception: it reads its whole prompt
/// in the first iteration, and one token in each later one. So where an axis is longer at first and then always 1, the
/// values are joined along it. That makes attention over a growing cache the usual triangle:
///
///     [2, 2]   a b        [1, 3]   e f g        [1, 4]   h i j k        give   a b . .
///              c d                                                             c d . .
///                                                                              e f g .
///                                                                              h i j k
struct TensorStack {
    /// The padding is zeros, or empty strings.
    Tensor tensor;
    /// Booleans of the same shape, which are false in the padding; no tensor if there is none.
    Tensor isFilled;
    /// The axis along which time runs.
    int axis = 0;
    bool isJoined = false;
    /// Where each value begins along that axis, and then where the last one ends.
    std::vector<int64_t> starts;

    /// Which of the values holds this place along the axis.
    size_t valueAt(int64_t place) const;
    /// "6 values joined along axis 2, and padded"; `noun` is what to call one.
    std::string text(std::string_view noun) const;
};

/// Throws Error if there are none, if they are lists or the like, or if they differ in dtype or rank.
TensorStack stackValues(const Tensors &values);

} // namespace switchyard
