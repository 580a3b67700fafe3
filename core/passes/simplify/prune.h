#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Set to true on an input that is to stay declared even if nothing needs it.
inline constexpr std::string_view keptInputAttribute = "_switchyard_kept";

/// Removes all that no result, control result or kept input needs, and returns the ids of the nodes that went.
///
/// Gives:  no dead node, graph input, branch result or loop variable, at any depth. Outputs that stay keep their
///         order, but not their numbers.
/// Cost:   linear in the edges.
std::vector<NodeId> prune(Graph &graph);

} // namespace switchyard
