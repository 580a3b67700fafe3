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

} // namespace switchyard
