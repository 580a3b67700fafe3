#include "core/diagram/grouping/block_structures.h"

#include "core/diagram/folding.h"
#include "core/diagram/grouping/member_graph.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/ranges.h"
#include "core/tensor/tensor_text.h"

#include <bit>
#include <map>
#include <ranges>
#include <tuple>

namespace switchyard::diagram {
namespace {

/// Whether it is a scale, an axis, a shape or the like. Several floats are taken to be learned.
bool isChosenByHand(const Tensor &tensor)
{
    constexpr int64_t maxIndices = 64;
    const bool holdsIndices = tensor.dtype() == DType::Int32 || tensor.dtype() == DType::Int64;
    return tensor.size() <= (holdsIndices ? maxIndices : 1);
}

uint64_t hashOfType(DType dtype, const Dims &dims)
{
    uint64_t hash = mixed(0, static_cast<uint64_t>(dtype));
    for (const int64_t dim : dims)
        hash = mixed(hash, dim);
    return hash;
}

uint64_t hashOfTensor(const Tensor &tensor)
{
    const uint64_t content =
        elementSize(tensor.dtype()) > 0 ? hashOfText(tensor.bytes()) : hashOfText(summarize(tensor));
    return mixed(hashOfType(tensor.dtype(), tensor.dims()), content);
}

BlockSetting settingOf(Value value)
{
    using enum BlockSetting::Kind;
    if (unpacksWeight(*value.node))
        value = value.node->inputs[0];
    const Node *stored = storedBehind(*value.node);
    if (const Tensor *tensor = stored ? constantOf(*stored) : nullptr; tensor && isChosenByHand(*tensor))
        return {.kind = Constant, .parts = {hashOfTensor(*tensor)}};
    if (stored)
        return {.kind = Weight, .parts = {hashOfType(value.type().dtype, describedShape(value.type()).dims())}};
    if (!hasSymbolicElements(value.type()))
        return {};
    BlockSetting setting{.kind = Extent};
    for (const auto &element : sizesOf(value).elements)
        setting.parts.push_back(element.number() ? mixed(0, *element.number()) : 0);
    return setting;
}

/// Only what is known of both counts.
bool areAtOdds(const BlockSetting &a, const BlockSetting &b)
{
    const auto isStored = [](const BlockSetting &setting) {
        return setting.kind == BlockSetting::Kind::Weight || setting.kind == BlockSetting::Kind::Constant;
    };
    if (a.kind != b.kind)
        return isStored(a) && isStored(b);
    return !a.parts.empty() && !b.parts.empty()
           && !std::ranges::equal(a.parts, b.parts, [](uint64_t x, uint64_t y) { return x == y || x == 0 || y == 0; });
}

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
    if (const auto *tensor = std::get_if<Tensor>(&attribute))
        return *tensor && isChosenByHand(*tensor) ? hashOfTensor(*tensor) : 0;
    return std::holds_alternative<Shape>(attribute) ? 0 : hashOfText(toString(attribute));
}

uint64_t hashOfOp(const Node &node)
{
    uint64_t hash = hashOfText(node.op.name());
    if (constantOf(node))
        return hash;
    for (const auto &[name, attribute] : node.attributes) {
        // A framework's own notes, and the names of frames and variables, differ from copy to copy.
        if (!name.starts_with('_') && !name.ends_with("name"))
            hash = mixed(mixed(hash, hashOfText(name)), hashOfAttribute(attribute));
    }
    return hash;
}

} // namespace

BlockStructures::BlockStructures(const Graph &graph, const std::vector<Node *> &nodes)
    : m_graph(graph), m_positions(graph.idLimit()), m_hashes(graph.idLimit()), m_uses(graph.idLimit())
{
    for (int position = 0; position < std::ssize(nodes); ++position)
        m_positions[nodes[position]->id] = position;
}

uint64_t BlockStructures::hashOf(Value value) const
{
    return value && m_hashes[value.node->id] != 0 ? mixed(m_hashes[value.node->id], value.index) : 0;
}

std::vector<BlockSetting> BlockStructures::settingsOf(const std::vector<const Node *> &nodes)
{
    std::vector<BlockSetting> settings;
    for (const Node *node : nodes | std::views::reverse) {
        // Only their users tell the projections of a query and of a key apart.
        const uint64_t place = mixed(m_hashes[node->id], m_uses[node->id]);
        const auto add = [&](Value value, int input) {
            BlockSetting &setting = settings.emplace_back(settingOf(value));
            std::tie(setting.place, setting.user, setting.input) = std::tuple(mixed(place, input), node->id, input);
        };
        if (constantOf(*node))
            add(node->output(), -1);
        for (int input = 0; input < std::ssize(node->inputs); ++input) {
            const Value value = node->inputs[input];
            if (hashOf(value) != 0)
                m_uses[value.node->id] += mixed(place, input);
            else if (value)
                add(value, input);
        }
    }
    std::ranges::stable_sort(settings, {}, &BlockSetting::place);
    return settings;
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
        for (const Value &input : node->inputs)
            hash = mixed(hash, input ? hashOf(input) : 1);
        structure.wiring += m_hashes[node->id] = hash | 1;
        for (size_t slot = 0; slot < node->inputs.size(); ++slot) {
            const Value input = node->inputs[slot];
            if (input && hashOf(input) == 0 && isFloat(input.type().dtype) && !storedBehind(*input.node))
                usesOfOutsider[{input.node->id, input.index}] += mixed(hash, slot);
        }
        if (meaningOf(*node) == Meaning::MatMul)
            ++(std::ranges::any_of(node->inputs, isWeight) ? structure.projections : structure.products);
    }
    for (const auto &[outsider, uses] : usesOfOutsider)
        structure.wiring += mixed(uses, 1);
    for (const Node *node : nodes) {
        uint64_t results = m_hashes[node->id];
        for (const Region *region : node->regions) {
            for (const Value &result : region->results) {
                const bool isFixed = result && hashOf(result) == 0 && storedBehind(*result.node);
                results = mixed(results, isFixed ? settingOf(result).parts[0] : hashOf(result));
            }
        }
        structure.wiring += results;
    }
    structure.settings = settingsOf(nodes);
    for (const BlockSetting &setting : structure.settings)
        structure.wiring += setting.place;
    for (const Node *node : nodes)
        m_hashes[node->id] = m_uses[node->id] = 0;
    return structure;
}

std::vector<Variation> variationsAmong(std::span<const BlockStructure> blocks)
{
    std::vector<Variation> variations;
    for (size_t index = 0; index < blocks[0].settings.size(); ++index) {
        const auto settingIn = [index](const BlockStructure &block) -> auto & { return block.settings[index]; };
        // Neighbours are compared as well, since the first block may have a size where the others have constants.
        const auto differ = [&](const BlockStructure &earlier, const BlockStructure &block) {
            return areAtOdds(settingIn(earlier), settingIn(block)) || areAtOdds(settingIn(blocks[0]), settingIn(block));
        };
        if (std::ranges::adjacent_find(blocks, differ) != blocks.end())
            variations.push_back(
                {transformed(blocks, [&](const BlockStructure &block) { return settingIn(block).user; }),
                 settingIn(blocks[0]).input, settingIn(blocks[0]).kind == BlockSetting::Kind::Weight});
    }
    std::ranges::sort(variations, {}, [](const Variation &each) { return std::pair(each.users[0], each.input); });
    return variations;
}

uint64_t hashOfText(std::string_view text)
{
    uint64_t hash = 0;
    for (const char letter : text)
        hash = hash * 131 + static_cast<unsigned char>(letter);
    return mixed(hash, 0);
}

} // namespace switchyard::diagram
