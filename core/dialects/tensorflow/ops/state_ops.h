#pragma once

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/registry.h"

namespace switchyard {

/// Inputs, constants, identities and both forms of control flow.
void addTensorFlowControlOps(OpRegistry &ops);
/// Ops whose outputs depend on their inputs alone.
void addTensorFlowPureOps(OpRegistry &ops);
/// All the families below.
void addTensorFlowStateOps(OpRegistry &ops);

void addVariableOps(OpRegistry &ops);
void addTensorArrayOps(OpRegistry &ops);
void addTensorListOps(OpRegistry &ops);
void addStackOps(OpRegistry &ops);
void addTableOps(OpRegistry &ops);
void addMessageOps(OpRegistry &ops);
void addRandomOps(OpRegistry &ops);
void addDatasetOps(OpRegistry &ops);
void addIteratorOps(OpRegistry &ops);

/// A stateful op of the State category.
Op stateOp(std::function<void(InferCall &)> infer, std::function<void(KernelCall &)> evaluate);

/// The type rule of an op whose outputs are all scalars.
void inferScalars(InferCall &call);
/// That of an op whose "output_shapes" give its outputs'.
void inferOutputShapes(InferCall &call);

/// The key by which nodes share a resource: its shared_name, else one of the node's own.
std::string sharedKey(const Node &node);

/// Throws Error unless a tensor may be stored where a dtype and a shape are declared. `place` is as in "list".
void requireElement(const Tensor &element, DType dtype, const Shape &shape, const char *place);
/// What is known of a shape that is declared twice. Throws Error if the two disagree.
Shape mergedShape(const Shape &a, const Shape &b);
/// A shape with one more axis in front, or one fewer.
Shape withLeadingDim(int64_t dim, const Shape &shape);
Shape withoutLeadingDim(const Shape &shape);
/// Zeros in place of an element that was never written. Throws Error if the shape is not fully known.
Tensor unwrittenElement(DType dtype, const Shape &shape);
/// Joins elements along their first axis. Gives the result, and the Int64 length of each.
std::pair<Tensor, Tensor> concatElements(const Tensors &elements);

} // namespace switchyard
