#pragma once

// What the standard ops that are defined by expansion share.

#include "core/dialects/onnx/building/expansion_call.h"
#include "core/dialects/onnx/ops/onnx_ops.h"

namespace switchyard::lowering {

/// In a dtype that is fit for the steps of a formula, so that a 16-bit float is rounded only once.
inline Term widened(Term x)
{
    return cast(x, isFloat(x.dtype()) ? math::computeDType(x.dtype()) : DType::Float64);
}

/// Throws Error if what is known of the shape rules out these dimensions, of which some may be unknown.
inline void requireDims(Term x, const Dims &dims)
{
    if (x.shape().hasRank())
        math::sameDims(x.shape().dims(), dims);
}

/// The type rule of an expansion that may ask for shapes which only the run knows. The outputs then have open shapes.
/// Each has the dtype of the input that `sources` lists for it, or else of input 0.
template <int... sources>
void inferByExpansionIfShaped(InferCall &call)
{
    const std::array<int, sizeof...(sources)> listed = {sources...};
    for (int index = 0; index < call.outputCount(); ++index)
        call.output(index).dtype = call.dtype(index < std::ssize(listed) ? listed[index] : 0);
    try {
        inferByExpansion(call);
    } catch (const Error &error) {
        if (error.diagnostic().remedy != giveShapes)
            throw;
    }
}

/// An expandedOp() with that rule.
template <int... sources, class Definition>
Op shapedOp(OpId id, Category category, Definition definition)
{
    Op op = expandedOp(id, category, definition);
    op.infer = inferByExpansionIfShaped<sources...>;
    return op;
}

} // namespace switchyard::lowering
