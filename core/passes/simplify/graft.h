#pragma once

#include "core/analysis/value_analysis.h"
#include "core/graph/graph_edit.h"

namespace switchyard {

// A piece is a small graph that was built outside a model, for one of its nodes. The piece's inputs stand for those of
// the node that are not left out.

struct Graft {
    /// What stands in the model for each value that was wanted.
    Values values;
    std::vector<NodeId> added;
};

/// Copies as much of a piece as its `wanted` values need, to just before the node. A null value stays null.
Graft graftBefore(Graph &graph, GraphEdit &edit, const Node &node, const Graph &piece, const Values &wanted);

/// The same, but the `results` take the place of the node's outputs, with their names and shapes. Returns the nodes
/// that were added.
std::vector<NodeId> graftInPlaceOf(Graph &graph, GraphEdit &edit, Node &node, const Graph &piece,
                                   const Values &results);

/// For each input of the node, its value if the facts have that, and else no tensor.
Tensors knownInputsOf(const Node &node, const std::vector<NodeFacts> &facts);

} // namespace switchyard
