#pragma once

#include "core/graph/graph.h"

#include <set>

namespace switchyard {

/// The nodes from which a saver makes the name of its checkpoint. Placeholders among them are no inputs of the model.
std::set<NodeId> sourcesOfCheckpointNames(const Graph &graph);

} // namespace switchyard
