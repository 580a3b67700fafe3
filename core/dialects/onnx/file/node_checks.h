#pragma once

#include "core/graph/node.h"

#include <switchyard/onnx.pb.h>

#include <map>

namespace switchyard {

/// A node's attributes by name, with those that refer to a function's attributes resolved.
using AttributeProtos = std::map<std::string_view, const onnx::AttributeProto *>;

std::vector<const onnx::GraphProto *> graphsIn(const onnx::AttributeProto &attribute);

/// Its own name, else that of its first output.
std::string nameOf(const onnx::NodeProto &node);

/// All that keeps a node from being a use of its op: the opset, the number of its inputs and outputs, its attributes,
/// and for control flow the number of its subgraphs' inputs and outputs. `node` needs only its op and its inputs.
Diagnostics checkNode(const Node &node, const onnx::NodeProto &proto, const AttributeProtos &attributes);

/// Leaves a Constant's tensor in "value", however the file gave it.
void completeConstant(Node &constant);

} // namespace switchyard
