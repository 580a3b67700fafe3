#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Removes all that no result, control result or kept input needs, and returns the ids of the nodes that went.
///
/// Gives:  no dead node, graph input, branch result or loop variable, at any depth. Outputs that stay keep their
///         order, but not their numbers.
/// Cost:   linear in the edges.
std::vector<NodeId> prune(Graph &graph);

/// The same as a pass, for a graph as its file has it.
bool pruneUnneeded(Graph &graph, PassContext &context);

} // namespace switchyard
