#pragma once

// TensorFlow's ops that one expansion both runs and lowers.

#include "core/dialects/onnx/ops/expansions.h"
#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard::lowering {

/// The type rule is given apart, since it must hold for shapes that are too open to expand the op on.
template <auto definition>
void addExpanded(OpRegistry &ops, OpNames names, Category category,
                 const tensorflow_ops::Computation<InferCall> &infer = inferSameShape)
{
    Op op = expandedOp({}, category, [](const ExpansionCall &call) { return definition(call); });
    op.infer = infer.function;
    addOps(ops, names, std::move(op));
}

} // namespace switchyard::lowering
