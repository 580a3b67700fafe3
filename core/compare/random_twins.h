#pragma once

#include "core/compare/divergence.h"

namespace switchyard {

/// A copy of a graph from a file, in which the copies that unrolling made know their trips again, and so draw as their
/// originals did. Nothing if none of those draws.
std::optional<Graph> withTripsRecalled(const Graph &graph);

/// Matches the random nodes of `second` that `matches` leaves out. Lowering names what it makes of a node after that
/// node, as in "noise/RandomUniformLike". Others go by their order, if equally many are left on both sides.
void matchRandomNodes(const Graph &first, const Graph &second, NodeMatches &matches);

/// Between dialects, one random op may have become several ops that draw other numbers of the same distribution. From
/// the id of the last of them, in `second`, to the id of that random node of `first`.
std::map<NodeId, NodeId> standInsForRandomNodes(const Graph &first, const Graph &second, const NodeMatches &matches);

/// What to do about a random node of `second` that has no match; empty if there is none.
Remedy adviceOnUnmatchedRandomNode(const Graph &second, const NodeMatches &matches, const std::string &firstName);

} // namespace switchyard
