#pragma once

#include "core/passes/boundary/find_tensor.h"
#include "core/passes/pass.h"

namespace switchyard {

/// Each name is as fullTensorNames() takes it, and its tensor lies in the root or inside calls. Throws Error otherwise.
void chooseOutputs(Graph &graph, const std::vector<std::string> &names);

/// The shape must agree with what the model declares.
void pinShape(GraphInput &input, const NamedShape &shape);

/// Pins each dimension whose range is one size on every input that has it, and notes the others' bounds in the graph.
/// Throws Error if no input has a dimension of that name.
void limitDimensions(Graph &graph, const DimensionRanges &ranges);

/// Replaces each pinned input with a constant. One that is to be kept stays declared, with no users.
bool applyPins(Graph &graph, PassContext &context);

} // namespace switchyard
