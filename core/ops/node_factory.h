#pragma once

#include "core/ops/dialect.h"

namespace switchyard {

// These use the ops of the graph's dialect. What they make has no origin, and is in no region yet.

/// An If, a Case or a loop is made with no inputs, outputs or regions. Any other node is complete.
Node &makeNode(Graph &graph, OpKind kind, std::string name, const Values &inputs = {}, Attributes attributes = {});
Node &makeConstant(Graph &graph, std::string name, Tensor value);
Node &makeIdentity(Graph &graph, std::string name, Value input);
/// It is its own origin.
Node &makeInput(Graph &graph, std::string name, const ValueType &type);

} // namespace switchyard
