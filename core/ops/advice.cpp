#include "core/ops/advice.h"

#include "core/graph/tensor_path.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

/// Follows the values of unwanted nodes forward, inner regions first, until they can be fed.
class CutFinder {
public:
    CutFinder(const Region &root, std::span<const Node *const> nodes)
        : m_captures(root), m_unwanted(nodes.begin(), nodes.end())
    {
        // A function of a dataset cannot use the graph's inputs, so its owner has to go.
        for (const Node *node : nodes) {
            for (const Region *region = node->parent; region->owner; region = region->enclosing()) {
                if (region->kind == RegionKind::Function)
                    m_unwanted.insert(region->owner);
            }
        }
        const std::vector<Region *> regions = regionsWithin(root);
        for (const Region *region : regions | std::views::reverse) {
            if (!sweep(*region))
                m_unwanted.insert(region->owner);
        }
    }

    /// Empty if there is no such cut.
    Values cuts() const
    {
        Values found;
        std::unordered_set<uint64_t> seen;
        for (const auto &[value, user] : m_cuts) {
            if (isWanted(user) && seen.insert(keyOf(value)).second)
                found.push_back(value);
        }
        return m_unwanted.contains(nullptr) ? Values() : found;
    }

private:
    /// Returns false if one of the region's results is unwanted and cannot be fed.
    bool sweep(const Region &region)
    {
        for (const Node *node : region.nodes) {
            Values used(node->inputs.begin(), node->inputs.end());
            if (!node->regions.empty())
                std::ranges::copy(m_captures.of(*node), std::back_inserter(used));
            if (!cutAll(used, node))
                m_unwanted.insert(node);
        }
        const auto isOwn = [&region](Value result) { return result.node->parent == &region; };
        return cutAll(filtered(region.results, isOwn), region.owner);
    }

    bool cutAll(const Values &values, const Node *user)
    {
        bool isPossible = true;
        for (const Value &value : values) {
            if (value && m_unwanted.contains(value.node)) {
                isPossible = isPossible && canBeFed(value.type());
                m_cuts.emplace_back(value, user);
            }
        }
        return isPossible;
    }

    bool isWanted(const Node *node) const
    {
        while (node && !m_unwanted.contains(node))
            node = node->parent->owner;
        return !node;
    }

    const LocalCaptures m_captures;
    /// Null stands for the graph itself.
    std::unordered_set<const Node *> m_unwanted;
    std::vector<std::pair<Value, const Node *>> m_cuts;
};

/// Whether each output of the graph is one of these values, or a copy of one.
bool areAllOutputs(const Values &values, const Region &root)
{
    return std::ranges::all_of(root.results, [&values](Value result) {
        while (std::ranges::count(values, result) == 0 && roleOf(*result.node) == Role::Identity)
            result = result.node->inputs[result.index];
        return std::ranges::count(values, result) > 0;
    });
}

/// What would make a cut possible, if only a dtype is missing. It starts with a space.
Remedy adviceToDeclare(const Node &node, const Region &root)
{
    for (int i = 0; i < node.outputCount() && !isKnown(node); ++i) {
        if (node.outputs[i].dtype == DType::Unknown && !areAllOutputs({node.output(i)}, root))
            return " To cut the graph at '" + tensorPath(node.output(i)) + "' instead, declare its dtype "
                   + (node.op.version() == 0 ? Remedy("with {}.", Setting::OpDefinitions)
                                             : "in the model's value_info.");
    }
    return {};
}

} // namespace

bool canBeFed(const ValueType &type)
{
    return type.dtype != DType::Unknown && !isHandle(type.dtype);
}

Remedy adviceToCutAfter(std::span<const Node *const> nodes)
{
    const Region *root = nodes.front()->parent;
    while (root->owner)
        root = root->enclosing();
    const std::string them = nodes.size() == 1 ? "it" : "them";
    const Values cuts = CutFinder(*root, nodes).cuts();
    if (cuts.empty() || areAllOutputs(cuts, *root))
        return "Choose tensors that do not need " + them + Remedy(" with {}.", Setting::Outputs)
               + adviceToDeclare(*nodes.front(), *root);
    const std::vector<std::string> names = transformed(cuts, tensorPath);
    return "Cut the graph after " + them + Remedy(" with {}.", {Setting::Inputs, names});
}

Remedy adviceToCutAfter(const Node &node)
{
    return adviceToCutAfter(std::array{&node});
}

Remedy adviceToExposeState()
{
    return {"With {}, each variable that is written becomes an input and an output.", Setting::StateAsIo};
}

} // namespace switchyard
