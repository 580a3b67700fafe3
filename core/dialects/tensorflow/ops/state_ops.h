#pragma once

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/ops/run_context.h"
#include "core/ops/values/tensor_slots.h"

namespace switchyard {

using tensorflow_ops::Family;

/// Inputs, constants, identities and both forms of control flow.
void addTensorFlowControlOps(OpRegistry &ops);
/// Ops whose outputs depend on their inputs alone.
void addTensorFlowPureOps(OpRegistry &ops);
/// All the families below.
void addTensorFlowStateOps(OpRegistry &ops);

void addVariableOps(OpRegistry &ops);
void addTensorArrayOps(OpRegistry &ops);
void addTensorListOps(OpRegistry &ops);
void addTableOps(OpRegistry &ops);
void addMessageOps(OpRegistry &ops);
void addRandomOps(OpRegistry &ops);
void addDatasetOps(OpRegistry &ops);
void addIteratorOps(OpRegistry &ops);

/// The stateful ops of the State category.
Family stateFamily(OpRegistry &ops);

/// The type rule of an op whose outputs are all scalars.
void inferScalars(InferCall &call);
/// That of an op whose "output_shapes" give its outputs'.
void inferOutputShapes(InferCall &call);

/// The key by which nodes share a resource: its shared_name, else one of the node's own.
std::string sharedKey(const Node &node);
/// The handle that the node shares with others of its kind. The first of them to run makes it.
Tensor sharedHandle(Resources &resources, const std::string &kind, const Node &node,
                    const std::function<Tensor()> &make);
/// A list that is only shown or taken apart, and so has no declared shape.
Tensor plainList(TensorSlots items, DType dtype = DType::Unknown);

/// Throws Error unless a tensor may be stored where a dtype and a shape are declared. `place` is as in "list".
void requireElement(const Tensor &element, DType dtype, const Shape &shape, const char *place);
/// What is known of a shape that is declared twice. Throws Error if the two disagree.
Shape mergedShape(const Shape &a, const Shape &b);
/// A shape with one more axis in front, or one fewer.
Shape withLeadingDim(int64_t dim, const Shape &shape);
Shape withoutLeadingDim(const Shape &shape);
/// Zeros in place of an element that was never written. Throws Error if the shape is not fully known.
Tensor unwrittenElement(DType dtype, const Shape &shape);
/// Sets the outputs to the elements joined along their first axis, and the Int64 length of each. If there are none,
/// `rowShape` gives the other axes.
void concatElements(KernelCall &call, const Tensors &elements, DType dtype, const Shape &rowShape);

} // namespace switchyard
