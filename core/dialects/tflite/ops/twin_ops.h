#pragma once

// An expansion has no state, draws no random numbers and takes no complex ones. TFLite's ops that do are each the twin
// of one of TensorFlow's: the node has that op's signature and attributes under TFLite's name.

#include "core/ops/registry.h"
#include "core/passes/pass.h"

namespace switchyard::tflite {

void addTwinOps(OpRegistry &ops);

/// The name of TensorFlow's op; "" if this one is no twin.
std::string_view twinOf(OpId op);

/// Gives a node the signature of one of TensorFlow's ops, and the attributes that hold its dtypes. The file's types
/// stay, since a signature tells no shapes. Throws Error if the node does not suit the op.
void applyTensorFlowSignature(Node &node, std::string_view opName);

/// Gives each twin TensorFlow's op, which is the one that the passes for variables and the lowering know. So it does
/// for a MUL or a CAST of complex numbers.
bool restateTwins(Graph &graph, PassContext &context);

} // namespace switchyard::tflite
