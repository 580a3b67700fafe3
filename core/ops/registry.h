#pragma once

#include "core/ops/infer_call.h"
#include "core/ops/kernel_call.h"
#include "core/ops/op.h"

#include <deque>

namespace switchyard {

/// Every op that we define. It is filled once, by the functions below, and never changes afterwards.
class OpRegistry {
public:
    static const OpRegistry &instance();

    void add(Op op);
    /// Adds the same definition under each of TensorFlow's `names`; the id in `op` is ignored.
    void addTensorFlow(std::initializer_list<std::string_view> names, const Op &op);

    const std::deque<Op> &all() const { return m_ops; }

private:
    std::deque<Op> m_ops;
};

/// Inputs, constants, identities and both forms of control flow.
void addTensorFlowControlOps(OpRegistry &ops);
/// Ops whose outputs depend on their inputs alone.
void addTensorFlowPureOps(OpRegistry &ops);
/// Variables, lists, arrays, datasets, random numbers and assertions.
void addTensorFlowStateOps(OpRegistry &ops);
/// ONNX's operators, other than the random ones.
void addOnnxOps(OpRegistry &ops);

} // namespace switchyard
