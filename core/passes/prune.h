#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Removes all that no result or control result needs, and returns the ids of the nodes that went.
///
/// Gives:  no dead node, graph input, branch result or loop variable, at any depth. Outputs that stay keep their
///         order, but not their numbers.
/// Cost:   linear in the edges.
std::vector<NodeId> prune(Graph &graph);

} // namespace switchyard
