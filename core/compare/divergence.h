#pragma once

#include "core/compare/side_by_side.h"
#include "core/compare/tensor_difference.h"

namespace switchyard {

/// By the id of a node of one graph, the node of another that computes the same; null if there is none.
using NodeMatches = std::vector<const Node *>;

/// For two stages of one conversion. A loop's parameter is matched with the Merge that it came from.
NodeMatches matchByOrigin(const Graph &first, const Graph &second);
/// For two files. Only names that are unique in both count, alone or after those of the enclosing nodes.
NodeMatches matchByName(const Graph &first, const Graph &second);
/// For two exports that have nearly all their nodes in common, and in which one name may mean two nodes: pairNodes()
/// decides. For any other two it is matchByName().
NodeMatches matchFiles(const Graph &first, const Graph &second);

/// Gives the name by which to find a value in another graph, or "" to leave it out.
using ValueNaming = std::function<std::string(Value)>;
/// The values that have the same name in the two graphs, and share it with no other, as for matchByName().
std::vector<ValuePair> namesakes(const Graph &first, const Graph &second, const ValueNaming &nameInFirst,
                                 const ValueNaming &nameInSecond);

/// Output by output, in the second graph's order.
std::vector<ValuePair> outputsOfMatches(const Graph &second, const NodeMatches &matches);

/// The earliest meeting in the second run at which the two values of a pair differ.
std::optional<Meeting> findFirstDivergence(const std::shared_ptr<const Program> &first,
                                           const std::shared_ptr<const Program> &second,
                                           std::span<const ValuePair> pairs, const Tolerance &tolerance,
                                           size_t memoryBudget);

} // namespace switchyard
