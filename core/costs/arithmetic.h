#pragma once

#include "core/costs/count.h"
#include "core/graph/graph.h"

namespace switchyard {

/// By node id, the operations that each node does in one run of a graph whose types are inferred.
///
/// Gives:  an op's own rule, else the sum over its expansion, else one for each float that it computes. A node in a
///         loop counts for each trip, which is a symbol if it is not known, and one in a branch as an upper bound.
///         What no output needs is 0.
/// Cost:   linear in the nodes, and each expansion is built once. Throws Cancelled.
std::vector<Count> countArithmetic(const Graph &graph);

/// The same for one evaluation of a node, without its regions. An input that is left out is no tensor.
Count arithmeticOf(const Node &node, const Tensors &inputs, const Tensors &outputs);

/// Whether an op computes, as opposed to moving, picking or making up elements.
bool doesArithmetic(const Node &node);

} // namespace switchyard
