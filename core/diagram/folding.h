#pragma once

#include "core/graph/graph.h"

#include <unordered_map>

namespace switchyard::diagram {

/// The nodes that get no card of their own: constants and unpacked weights are rows on the cards that use them, and
/// shape arithmetic is a chip there.
struct Folding {
    /// By node id, the card of the first consumer; one that is used, if there is one. Null for a node with a card.
    std::vector<const Node *> hosts;
    /// By the id of a card, tensors whose shapes its chips read. An edge is drawn for these only, since without it
    /// the card would seem to have no input, or the tensor no use.
    std::unordered_map<NodeId, Values> measured;
};

/// `used` is by node id. Shape arithmetic keeps its cards where it decides control flow or leaves its region.
Folding findFolding(const Graph &graph, const std::vector<Region *> &regions, const std::vector<bool> &used,
                    bool foldsSizes);

/// Whether the node only gives a stored tensor as floats, as the dequantising or the cast of a weight does.
bool unpacksWeight(const Node &node);

/// Whether a value is stored and looks learned: a variable, a matrix, or a vector of several floats.
bool isWeight(Value value);

/// The node if it is a constant or a variable, or the one that it only reads or renames. Else null. These can be rows.
const Node *storedBehind(const Node &node);

} // namespace switchyard::diagram
