#pragma once

#include "core/diagram/hierarchy.h"

#include <span>

namespace switchyard::diagram {

/// What the cards of some boxes compute, as hashes.
struct BlockStructure {
    /// Their ops and attributes, and the edges between them. Of the computed floats that come from outside, it counts
    /// only which inputs take the same one: `x + f(x)` is not `z + f(x)`.
    uint64_t wiring = 0;
    /// The shapes of their weights.
    uint64_t sizes = 0;
    /// The matrix products with a weight, and those of two computed values.
    int projections = 0;
    int products = 0;
};

/// Tells whether blocks are copies of one another, whatever their names and the order of their nodes.
class BlockStructures {
public:
    /// `nodes` are in program order, with the parameters.
    BlockStructures(const Graph &graph, const std::vector<Node *> &nodes);

    /// Costs a sort of the cards in the block, at all depths.
    BlockStructure of(const std::vector<Box> &boxes, std::span<const int> block);

private:
    uint64_t hashOf(Value value) const;

    const Graph &m_graph;
    /// By node id. A hash is 0 unless its node is in the block being looked at.
    std::vector<int> m_positions;
    std::vector<uint64_t> m_hashes;
};

uint64_t hashOfText(std::string_view text);

} // namespace switchyard::diagram
