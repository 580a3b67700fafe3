#pragma once

#include "core/graph/graph.h"

#include <functional>

namespace switchyard {

/// Whether it is an input with no default, or takes the next element of a dataset or a queue.
bool bringsData(const Node &node);
/// Whether tf.gradients made the node, going by its name.
bool isGradient(const Node &node);

/// What a graph with gradients predicts: those of its `ends` that come from its last layers, but for the scalars,
/// which are losses and metrics. If there is none, it is what the last layers hand to the loss.
///
/// Needs:  inferred types. `isGuarded` says whether a node of the root lies in a cond or a frame.
/// Gives:  nothing if the graph has no layer, or if its last ones lie in conds and loops and lead only to scalars.
Values findPredictions(const Graph &graph, const Values &ends, const std::function<bool(const Node &)> &isGuarded);

} // namespace switchyard
