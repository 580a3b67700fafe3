#pragma once

#include "core/graph/node.h"

#include <onnx/onnx_pb.h>

namespace switchyard {

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

std::vector<const onnx::GraphProto *> graphsIn(const onnx::AttributeProto &attribute);

/// Its own name, else that of its first output.
std::string nameOf(const onnx::NodeProto &node);

/// Each node after all that it or its subgraphs use. ONNX demands that order, but its runtimes do not.
/// Throws Error on a cycle.
std::vector<int> sortedNodes(const NodeProtos &nodes);

/// Leaves a Constant's tensor in "value", however the file gave it. Throws Error if a node lacks what the passes
/// take for granted.
void completeOnnxNode(Node &node);

/// Throws Error if the parameters of a Loop's or a Scan's body do not fit the node's inputs.
void checkBodyInputs(const Node &loop);

/// Throws Error if both are the dtypes of tensors, and differ. No runtime loads such a model.
void checkDeclaredDType(const std::string &name, DType declared, DType actual);

} // namespace switchyard
