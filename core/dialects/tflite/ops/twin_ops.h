#pragma once

// An expansion has no state, draws no random numbers and takes no complex ones. TFLite's ops that do are each the twin
// of one of TensorFlow's: the node has that op's signature and attributes under TFLite's name.

#include "core/ops/registry.h"
#include "core/passes/pass.h"

namespace switchyard::tflite {

void addTwinOps(OpRegistry &ops);

/// The name of TensorFlow's op; "" if this one is no twin.
std::string_view twinOf(OpId op);

/// Gives each twin TensorFlow's op, which is the one that the passes for variables and the lowering know.
bool restateTwins(Graph &graph, PassContext &context);

} // namespace switchyard::tflite
