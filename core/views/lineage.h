#pragma once

#include "core/graph/graph.h"

#include <span>

namespace switchyard {

// These follow data and control edges, also into and out of regions and around loops.

/// By node id, whether a node feeds one of `nodes`, is fed by one, or is one.
std::vector<bool> lineageOf(const Graph &graph, std::span<const NodeId> nodes);

/// The nodes one edge before `node`, in the order of its inputs but with constants last.
std::vector<NodeId> producersOf(const Graph &graph, NodeId node);
/// The nodes one edge after `node`, in program order.
std::vector<NodeId> consumersOf(const Graph &graph, NodeId node);

} // namespace switchyard
