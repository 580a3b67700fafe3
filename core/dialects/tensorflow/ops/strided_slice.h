#pragma once

#include "core/ops/infer_call.h"
#include "core/ops/kernel_call.h"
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

/// The slice of a tensor with these dimensions that inputs 1 to 3 spell.
StridedSlice stridedSliceOf(const KernelCall &call, const Dims &dims);

/// The type rule of StridedSlice.
void inferStridedSlice(InferCall &call);

} // namespace switchyard
