#pragma once

#include "core/diagram/hierarchy.h"

#include <span>

namespace switchyard::diagram {

/// What a card takes from outside its block, or what a constant's card holds.
struct BlockSetting {
    enum class Kind { Computed, Weight, Constant, Extent };

    /// The same in each copy of the block.
    uint64_t place = 0;
    Kind kind = Kind::Computed;
    /// A hash of a weight's type, of a constant's value, or of each element of a size. What is not known is 0.
    SmallVector<uint64_t, 4> parts;
    /// As in Variation.
    NodeId user = 0;
    int input = 0;
};

/// What the cards of some boxes compute, as hashes.
struct BlockStructure {
    /// Their ops and attributes, and the edges between them. Of the computed floats that come from outside, it counts
    /// only which inputs take the same one: `x + f(x)` is not `z + f(x)`.
    uint64_t wiring = 0;
    /// Blocks of one wiring have these in the same order.
    std::vector<BlockSetting> settings;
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
    std::vector<BlockSetting> settingsOf(const std::vector<const Node *> &nodes);

    const Graph &m_graph;
    /// By node id. A hash is 0 unless its node is in the block being looked at.
    std::vector<int> m_positions;
    std::vector<uint64_t> m_hashes;
    /// Likewise, a hash of how the block uses the node.
    std::vector<uint64_t> m_uses;
};

/// For blocks of one wiring.
std::vector<Variation> variationsAmong(std::span<const BlockStructure> blocks);

uint64_t hashOfText(std::string_view text);

} // namespace switchyard::diagram
