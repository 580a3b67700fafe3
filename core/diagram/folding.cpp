#include "core/diagram/folding.h"

#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <ranges>

namespace switchyard::diagram {
namespace {

constexpr int64_t maxSizeElements = 8;
/// Bounds the search for what one card's chips measure.
constexpr size_t maxSizesFollowed = 64;

bool isPlain(const Node &node)
{
    return roleOf(node) == Role::Plain && node.regions.empty();
}

bool hasOpenLength(Value value)
{
    return value.type().shape.rank() == 1 && !value.type().shape.isFullyKnown();
}

/// Whether the node reads a shape, or makes a few numbers from nothing but sizes and constants.
bool computesSize(const Node &node, const std::vector<bool> &isSize)
{
    if (!isPlain(node) || node.outputs.empty() || !node.controlInputs.empty())
        return false;
    if (meaningOf(node) == Meaning::ShapeOf)
        return true;
    const auto isFromSize = [&](Value input) { return input && isSize[input.node->id]; };
    const auto isFit = [&](Value input) { return !input || isFromSize(input) || constantOf(*input.node); };
    if (node.inputs.empty() || !std::ranges::all_of(node.inputs, isFit) || isStateful(node))
        return false;
    return std::ranges::all_of(node.outputs, [&](const ValueType &type) {
        if (type.shape.rank() != 1 || isHandle(type.dtype))
            return type.shape.rank() == 0 && !isHandle(type.dtype);
        if (type.shape.isFullyKnown())
            return type.shape.dim(0) <= maxSizeElements;
        // A part of a shape of unknown rank is still a shape, but a range as long as some dimension is not.
        return isInteger(type.dtype)
               && std::ranges::any_of(node.inputs, [&](Value in) { return isFromSize(in) && hasOpenLength(in); });
    });
}

class Folder {
public:
    Folder(const Graph &graph, const std::vector<Region *> &regions, const std::vector<bool> &used)
        : m_regions(regions), m_used(used), m_isSize(graph.idLimit()), m_readsShape(graph.idLimit()),
          m_needsCard(graph.idLimit()), m_hasEdge(graph.idLimit())
    {
        m_folding.hosts.resize(graph.idLimit());
    }

    Folding run(bool foldsSizes)
    {
        for (const Region *region : m_regions) {
            for (const Node *node : region->nodes) {
                // A weight's unpacking folds into its users just as the reading of a shape does.
                const bool unpacks = unpacksWeight(*node);
                m_isSize[node->id] = foldsSizes && (unpacks || computesSize(*node, m_isSize));
                m_readsShape[node->id] =
                    unpacks || meaningOf(*node) == Meaning::ShapeOf || std::ranges::any_of(node->inputs, [&](Value in) {
                        return in && m_isSize[in.node->id] && m_readsShape[in.node->id];
                    });
                noteUses(*node);
            }
            for (const Value &result : region->results) {
                if (result && (result.node->parent == region || !storedBehind(*result.node)))
                    m_needsCard[result.node->id] = m_hasEdge[result.node->id] = true;
                else if (result && !hostOf(*result.node) && region != m_regions.front())
                    hostOf(*result.node) = region->owner;
            }
        }
        for (const Region *region : m_regions) {
            for (const Node *node : region->nodes | std::views::reverse)
                settle(*node);
        }
        for (const Region *region : m_regions) {
            for (const Node *node : region->nodes)
                noteMeasured(*node);
        }
        for (const Node *&host : m_folding.hosts) {
            // A constant may be a row of a read, which is a part of a chip.
            while (host && hostOf(*host))
                host = hostOf(*host);
        }
        return std::move(m_folding);
    }

private:
    const Node *&hostOf(const Node &node) { return m_folding.hosts[node.id]; }
    bool isChip(const Node &node) { return m_isSize[node.id] && hostOf(node); }

    void noteUses(const Node &node)
    {
        const Role role = roleOf(node);
        const bool hasRows = role != Role::Merge && (node.regions.empty() || role == Role::Loop);
        for (const Value &input : node.inputs) {
            if (!input)
                continue;
            const bool isNear = input.node->parent == node.parent;
            const bool isStored = storedBehind(*input.node);
            const bool canBeChip = isPlain(node) && isNear && (m_readsShape[input.node->id] || m_isSize[node.id]);
            if (isStored ? !hasRows && isNear : !canBeChip)
                m_needsCard[input.node->id] = true;
            if (!m_isSize[node.id])
                m_hasEdge[input.node->id] = true;
            if (!isStored && !m_isSize[input.node->id])
                continue;
            if (const Node *&host = hostOf(*input.node); !host || (m_used[node.id] && !m_used[host->id]))
                host = &node;
        }
        for (const Node *control : node.controlInputs)
            m_needsCard[control->id] = true;
    }

    /// Its consumers have been settled already.
    void settle(const Node &node)
    {
        const Node *&host = hostOf(node);
        if (m_needsCard[node.id])
            host = nullptr;
        else if (host && m_isSize[node.id] && isChip(*host))
            host = hostOf(*host);
        if (host || !m_isSize[node.id])
            return;
        // A predicate is shown with all the arithmetic behind it.
        for (const Value &input : node.inputs) {
            if (input && !storedBehind(*input.node))
                m_needsCard[input.node->id] = m_hasEdge[input.node->id] = true;
        }
    }

    bool isTensor(Value value) { return value && !isChip(*value.node) && !storedBehind(*value.node); }

    void noteMeasured(const Node &node)
    {
        const auto note = [&](const Node &card, Value value) {
            if (Values &values = m_folding.measured[card.id]; std::ranges::count(values, value) == 0)
                values.push_back(value);
            m_hasEdge[value.node->id] = true;
        };
        if (isChip(node)) {
            for (const Value &input : node.inputs) {
                if (isTensor(input) && !m_hasEdge[input.node->id])
                    note(*hostOf(node), input);
            }
        } else if (std::ranges::none_of(node.inputs, [&](Value input) { return isTensor(input); })) {
            SmallVector<const Node *, 8> reached = {&node};
            for (size_t next = 0; next < std::min(reached.size(), maxSizesFollowed); ++next) {
                for (const Value &input : reached[next]->inputs) {
                    if (isTensor(input))
                        note(node, input);
                    else if (input && isChip(*input.node))
                        reached.push_back(input.node);
                }
            }
        }
    }

    const std::vector<Region *> &m_regions;
    const std::vector<bool> &m_used;
    std::vector<bool> m_isSize;
    /// Arithmetic on constants alone is folded only as a part of some that reads a shape.
    std::vector<bool> m_readsShape;
    std::vector<bool> m_needsCard;
    /// By node id, whether some edge leaves it.
    std::vector<bool> m_hasEdge;
    Folding m_folding;
};

} // namespace

Folding findFolding(const Graph &graph, const std::vector<Region *> &regions, const std::vector<bool> &used,
                    bool foldsSizes)
{
    return Folder(graph, regions, used).run(foldsSizes);
}

bool unpacksWeight(const Node &node)
{
    const auto isStored = [](Value input) { return !input || storedBehind(*input.node); };
    if (!isPlain(node) || node.outputCount() != 1 || node.inputs.empty() || !node.inputs[0]
        || !node.controlInputs.empty() || !std::ranges::all_of(node.inputs, isStored) || isStateful(node))
        return false;
    const ValueType &stored = node.inputs[0].type();
    const ValueType &given = node.outputs[0];
    return isFloat(given.dtype) && given.dtype != stored.dtype && given.shape.rank() > 0 && given.shape == stored.shape;
}

bool isWeight(Value value)
{
    if (value && unpacksWeight(*value.node))
        return true;
    const Node *stored = value ? storedBehind(*value.node) : nullptr;
    if (!stored || roleOf(*stored) == Role::Variable)
        return stored;
    const ValueType &type = value.type();
    return type.shape.rank() > 1 || (type.shape.rank() == 1 && isFloat(type.dtype) && type.shape.dim(0) > 4);
}

const Node *storedBehind(const Node &node)
{
    const bool passesOn =
        roleOf(node) == Role::Identity && node.inputs.size() == 1 && node.inputs[0] && node.controlInputs.empty();
    // PyTorch's exporter stores equal weights once, and gives each further name an Identity.
    const bool reads = passesOn && (node.name.ends_with("/read") || roleOf(*node.inputs[0].node) == Role::Constant);
    const Node &source = reads ? *node.inputs[0].node : node;
    const Role role = roleOf(source);
    return role == Role::Constant || (role == Role::Variable && source.inputs.empty()) ? &source : nullptr;
}

} // namespace switchyard::diagram
