#include "core/diagram/grouping/block_structures.h"

#include "core/diagram/folding.h"
#include "core/diagram/grouping/member_graph.h"
#include "core/support/ranges.h"

#include <bit>
#include <map>

namespace switchyard::diagram {
namespace {

uint64_t hashOfAttribute(const Attribute &attribute)
{
    if (const auto *number = std::get_if<int64_t>(&attribute))
        return *number;
    if (const auto *number = std::get_if<float>(&attribute))
        return std::bit_cast<uint32_t>(*number);
    if (const auto *dtype = std::get_if<DType>(&attribute))
        return static_cast<uint64_t>(*dtype);
    if (const auto *numbers = std::get_if<Ints>(&attribute)) {
        uint64_t hash = 0;
        for (const int64_t number : *numbers)
            hash = mixed(hash, number);
        return hash;
    }
    const bool isWeightOrSize = std::holds_alternative<Tensor>(attribute) || std::holds_alternative<Shape>(attribute);
    return isWeightOrSize ? 0 : hashOfText(toString(attribute));
}

uint64_t hashOfOp(const Node &node)
{
    uint64_t hash = hashOfText(node.op.name());
    for (const auto &[name, attribute] : node.attributes) {
        // A framework's own notes, and the names of frames and variables, differ from copy to copy.
        if (!name.starts_with('_') && !name.ends_with("name"))
            hash = mixed(mixed(hash, hashOfText(name)), hashOfAttribute(attribute));
    }
    return hash;
}

} // namespace

BlockStructures::BlockStructures(const Graph &graph, const std::vector<Node *> &nodes)
    : m_graph(graph), m_positions(graph.idLimit()), m_hashes(graph.idLimit())
{
    for (int position = 0; position < std::ssize(nodes); ++position)
        m_positions[nodes[position]->id] = position;
}

uint64_t BlockStructures::hashOf(Value value) const
{
    return value && m_hashes[value.node->id] != 0 ? mixed(m_hashes[value.node->id], value.index) : 0;
}

BlockStructure BlockStructures::of(const std::vector<Box> &boxes, std::span<const int> block)
{
    std::vector<const Node *> nodes;
    for (std::vector<int> pending(block.begin(), block.end()); !pending.empty();) {
        const Box &box = boxes[takeLast(pending)];
        pending.insert(pending.end(), box.children.begin(), box.children.end());
        if (box.kind == BoxKind::Node || box.kind == BoxKind::Owner)
            nodes.push_back(m_graph.find(box.node));
    }
    std::ranges::sort(nodes, {}, [&](const Node *node) { return m_positions[node->id]; });

    BlockStructure structure;
    std::map<std::pair<NodeId, int>, uint64_t> usesOfOutsider;
    for (const Node *node : nodes) {
        uint64_t hash = hashOfOp(*node);
        bool hasWeight = false;
        for (const Value &input : node->inputs) {
            hash = mixed(hash, hashOf(input));
            if (!isWeight(input))
                continue;
            hasWeight = true;
            for (const int64_t dim : input.type().shape.dims())
                structure.sizes += mixed(hash, dim);
        }
        structure.wiring += m_hashes[node->id] = hash | 1;
        for (size_t slot = 0; slot < node->inputs.size(); ++slot) {
            const Value input = node->inputs[slot];
            if (input && hashOf(input) == 0 && isFloat(input.type().dtype) && !storedBehind(*input.node))
                usesOfOutsider[{input.node->id, input.index}] += mixed(hash, slot);
        }
        if (meaningOf(*node) == Meaning::MatMul)
            ++(hasWeight ? structure.projections : structure.products);
    }
    for (const auto &[outsider, uses] : usesOfOutsider)
        structure.wiring += mixed(uses, 1);
    for (const Node *node : nodes) {
        uint64_t results = m_hashes[node->id];
        for (const Region *region : node->regions) {
            for (const Value &result : region->results)
                results = mixed(results, hashOf(result));
        }
        structure.wiring += results;
    }
    for (const Node *node : nodes)
        m_hashes[node->id] = 0;
    return structure;
}

uint64_t hashOfText(std::string_view text)
{
    uint64_t hash = 0;
    for (const char letter : text)
        hash = hash * 131 + static_cast<unsigned char>(letter);
    return mixed(hash, 0);
}

} // namespace switchyard::diagram
