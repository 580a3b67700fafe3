#include "core/ops/advice.h"

#include "core/graph/tensor_path.h"
#include "core/graph/walk.h"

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
        Values results = region.results;
        std::erase_if(results, [&region](Value result) { return result.node->parent != &region; });
        return cutAll(results, region.owner);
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

} // namespace

bool canBeFed(const ValueType &type)
{
    return type.dtype != DType::Unknown && !isHandle(type.dtype);
}

std::string adviceToCutAfter(std::span<const Node *const> nodes)
{
    const Region *root = nodes.front()->parent;
    while (root->owner)
        root = root->enclosing();
    std::string names;
    for (const Value &value : CutFinder(*root, nodes).cuts())
        names += (names.empty() ? "" : ",") + tensorPath(value);
    const std::string them = nodes.size() == 1 ? "it" : "them";
    return names.empty() ? "Choose tensors that do not need " + them + " with --outputs."
                         : "Cut the graph after " + them + " with --inputs " + names + ".";
}

std::string adviceToCutAfter(const Node &node)
{
    return adviceToCutAfter(std::array{&node});
}

} // namespace switchyard
