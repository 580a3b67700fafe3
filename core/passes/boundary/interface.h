#pragma once

#include "core/graph/rewrite.h"
#include "core/passes/boundary/find_tensor.h"

namespace switchyard {

/// An Input node of the graph's dialect that is in no region yet.
Node &makeInput(Graph &graph, const std::string &name, const ValueType &type);

/// Each name is as findTensor() takes it, and its tensor lies in the root or inside calls. Throws Error otherwise.
void chooseOutputs(Graph &graph, const std::vector<std::string> &names);

/// The graph's ends, less what saves, initialises, summarises or trains, and less the loose ends of conds and loops.
void chooseDefaultOutputs(Graph &graph);

/// `text` is such as "1,?,3". It must agree with what the model declares.
void pinShape(GraphInput &input, const std::string &text);

/// Replaces each pinned input with a constant. One that is to be kept stays declared, with no users.
void applyPins(Graph &graph, PassReport &report);

} // namespace switchyard
