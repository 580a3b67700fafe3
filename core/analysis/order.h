#pragma once

#include "core/graph/graph.h"

#include <functional>

namespace switchyard {

/// Appends the nodes that a node waits for. Those that are not being sorted are ignored.
using ListDependencies = std::function<void(const Node &, std::vector<Node *> &)>;

/// Moves each node after its dependencies, other than NextIterations, and otherwise keeps the order.
/// Throws Error, naming a node on it, if there is a cycle, and then leaves `nodes` as it was.
void sortByDependencies(std::vector<Node *> &nodes, const ListDependencies &listDependencies);

/// By node id, whether a control edge or a region's list of control results names it.
std::vector<bool> findAwaitedNodes(const Graph &graph);

/// Puts every region's nodes back in the order that Region promises.
void sortRegions(Graph &graph);

} // namespace switchyard
