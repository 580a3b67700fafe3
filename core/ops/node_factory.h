#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Adds the type and count attributes that follow from a TensorFlow node's inputs, checks the inputs against the
/// signature, and sets the number and dtypes of the outputs. An input of unknown dtype passes any check.
///
/// Throws Error, naming the node. Does nothing to a node with no signature. Not for an If, a Case, a While or a
/// call once it is in region form: there, the regions say what the outputs are.
void applySignature(Node &node);

/// Changes a node into another of TensorFlow's ops, leaving all else as it is.
void setTensorFlowOp(Node &node, std::string_view opName);

/// A complete node of one of TensorFlow's own ops. Like all that these functions make, it has no origin and is in
/// no region yet.
Node &makeTensorFlowNode(Graph &graph, std::string_view opName, std::string name, const Values &inputs,
                         Attributes attributes = {});

/// A TensorFlow If, Case or While with no inputs, outputs or regions yet.
Node &makeControlNode(Graph &graph, std::string_view opName, std::string name);

/// These two use the op of the graph's dialect.
Node &makeConstant(Graph &graph, std::string name, Tensor value);
Node &makeIdentity(Graph &graph, std::string name, Value input);

} // namespace switchyard
