#include "core/graph/walk.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

std::vector<Node *> collectNodes(const Region &region, bool withParameters)
{
    std::vector<Node *> found;
    std::vector<Node *> pending;
    const auto push = [&](const Region &next) {
        pending.insert(pending.end(), next.nodes.rbegin(), next.nodes.rend());
        if (withParameters)
            pending.insert(pending.end(), next.parameters.rbegin(), next.parameters.rend());
    };
    push(region);
    while (!pending.empty()) {
        Node *node = pending.back();
        pending.pop_back();
        found.push_back(node);
        for (const Region *inner : node->regions | std::views::reverse)
            push(*inner);
    }
    return found;
}

const Values noValues;

} // namespace

std::vector<Region *> regionsWithin(const Region &region)
{
    std::vector<Region *> found = {const_cast<Region *>(&region)};
    for (size_t next = 0; next < found.size(); ++next) {
        for (const Node *node : found[next]->nodes)
            found.insert(found.end(), node->regions.begin(), node->regions.end());
    }
    return found;
}

std::vector<Node *> nodesWithin(const Region &region)
{
    return collectNodes(region, false);
}

std::vector<Node *> nodesAndParametersWithin(const Region &region)
{
    return collectNodes(region, true);
}

Captures::Captures(const Region &region)
{
    const std::vector<Region *> regions = regionsWithin(region);
    for (const Region *current : regions | std::views::reverse) {
        Values captured;
        std::unordered_set<uint64_t> seen;
        const auto use = [&](Value value) {
            if (value && value.node->parent != current && seen.insert(keyOf(value)).second)
                captured.push_back(value);
        };
        for (const Node *node : current->nodes) {
            std::ranges::for_each(node->inputs, use);
            if (node->regions.empty())
                continue;
            Values &ofOwner = m_ofOwner[node];
            std::unordered_set<uint64_t> seenByOwner;
            for (const Region *inner : node->regions) {
                for (const Value &value : of(*inner)) {
                    if (seenByOwner.insert(keyOf(value)).second)
                        ofOwner.push_back(value);
                }
            }
            std::ranges::for_each(ofOwner, use);
        }
        std::ranges::for_each(current->results, use);
        if (!captured.empty())
            m_ofRegion[current] = std::move(captured);
    }
}

const Values &Captures::of(const Node &owner) const
{
    const auto found = m_ofOwner.find(&owner);
    return found == m_ofOwner.end() ? noValues : found->second;
}

const Values &Captures::of(const Region &region) const
{
    const auto found = m_ofRegion.find(&region);
    return found == m_ofRegion.end() ? noValues : found->second;
}

std::string regionPath(const Region &region)
{
    std::vector<const Region *> chain;
    for (const Region *step = &region; step && step->owner; step = step->enclosing())
        chain.push_back(step);
    std::string path;
    for (const Region *step : chain | std::views::reverse)
        path += (path.empty() ? "" : "/") + step->owner->name + ":" + step->label();
    return path;
}

} // namespace switchyard
