#pragma once

#include "core/ops/infer_call.h"
#include "core/tensor/rearrange.h"

namespace switchyard {

/// What the five masks of StridedSlice and its kin make of the entries of begin, end and strides.
struct StridedSliceForm {
    struct Axis {
        int entry = -1; ///< -1 if the axis is taken whole.
        bool fromStart = true;
        bool toEnd = true;
        bool shrinks = false; ///< Only the element at `begin` is taken, and the axis goes.
    };

    /// For each axis of the input.
    SmallVector<Axis, 4> axes;
    /// For each axis of the result, the input's axis, or -1 for a new one.
    SmallVector<int, 4> resultAxes;
};

/// Throws Error if the masks do not suit the rank.
StridedSliceForm stridedSliceForm(const Node &node, int rank, int entryCount);

struct StridedSlice {
    math::SliceRanges ranges;
    Dims resultDims;

    Tensor read(const Tensor &x) const;
    /// A copy of `x` in which `values`, broadcast, replace the slice.
    Tensor write(const Tensor &x, const Tensor &values) const;
};

StridedSlice resolveStridedSlice(const Node &node, const Dims &dims, const Tensor &begin, const Tensor &end,
                                 const Tensor &strides);

/// The type rule of StridedSlice.
void inferStridedSlice(InferCall &call);

} // namespace switchyard
