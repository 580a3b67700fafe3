#include "core/graph/walk.h"

#include "core/support/ranges.h"

#include <absl/strings/str_join.h>

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

/// A large graph does not fit the processor's cache, and a walk would otherwise wait for one node at a time.
constexpr size_t lookAhead = 8;

void prefetchRegionsOf(const Node *node)
{
    __builtin_prefetch(&node->regions);
}

std::vector<Node *> collectNodes(const Region &region, bool withParameters)
{
    std::vector<Node *> found;
    std::vector<Node *> pending;
    const auto push = [&](const Region &next) {
        pending.insert(pending.end(), next.nodes.rbegin(), next.nodes.rend());
        if (withParameters)
            pending.insert(pending.end(), next.parameters.rbegin(), next.parameters.rend());
        std::ranges::for_each(next.nodes | std::views::take(lookAhead), prefetchRegionsOf);
    };
    push(region);
    while (!pending.empty()) {
        Node *node = found.emplace_back(takeLast(pending));
        if (pending.size() >= lookAhead)
            prefetchRegionsOf(pending[pending.size() - lookAhead]);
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
            std::ranges::copy(node->regions, std::back_inserter(found));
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

LocalCaptures::LocalCaptures(const Region &region)
{
    std::unordered_map<const Region *, const Node *> openOwner;
    for (Node *node : nodesWithin(region)) {
        if (!node->regions.empty())
            openOwner[node->parent] = node;
        forEachUse(*node, [&](Value value, const Region &user) {
            if (value.node->parent == &user)
                return;
            if (const auto owner = openOwner.find(value.node->parent); owner != openOwner.end())
                m_ofOwner[owner->second].push_back(value);
        });
    }
}

const Values &LocalCaptures::of(const Node &owner) const
{
    const auto found = m_ofOwner.find(&owner);
    return found == m_ofOwner.end() ? noValues : found->second;
}

RegionTree::RegionTree(const Region &root)
{
    std::vector<const Region *> order;
    for (std::vector<const Region *> pending = {&root}; !pending.empty();) {
        const Region *region = order.emplace_back(takeLast(pending));
        m_spans[region] = {order.size() - 1, order.size()};
        for (const Node *node : region->nodes)
            pending.insert(pending.end(), node->regions.begin(), node->regions.end());
    }
    for (const Region *region : order | std::views::drop(1) | std::views::reverse) {
        size_t &end = m_spans[region->enclosing()].second;
        end = std::max(end, m_spans[region].second);
    }
}

bool RegionTree::encloses(const Region &outer, const Region &inner) const
{
    if (&outer == &inner)
        return true;
    const auto [first, end] = m_spans.at(&outer);
    const size_t number = m_spans.at(&inner).first;
    return first <= number && number < end;
}

std::string regionPath(const Region &region)
{
    std::vector<std::string> steps;
    for (const Region *step = &region; step && step->owner; step = step->enclosing())
        steps.push_back(step->owner->name + ":" + step->label());
    return absl::StrJoin(steps.rbegin(), steps.rend(), "/");
}

} // namespace switchyard
