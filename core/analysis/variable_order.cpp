#include "core/analysis/variable_order.h"

#include "core/support/ranges.h"

#include <unordered_set>

namespace switchyard {

AccessesByRegion groupByRegion(const std::vector<Access> &accesses)
{
    AccessesByRegion groups;
    for (const Access &access : accesses) {
        for (Node *node = access.node; node; node = node->parent->owner) {
            std::vector<Access> &group = groups[node->parent];
            if (group.empty() || group.back().node != node)
                group.push_back({node});
            group.back().kind = std::max(group.back().kind, access.kind);
        }
    }
    return groups;
}

RaceFinder::RaceFinder(const Graph &graph)
    : m_regions(regionsWithin(graph.root())), m_captures(graph.root()), m_places(graph.idLimit())
{
    for (size_t place = 0; const Node *node : nodesWithin(graph.root()))
        m_places[node->id] = ++place;
}

std::optional<Race> RaceFinder::find(const AccessesByRegion &accesses) const
{
    for (const Region *region : m_regions) {
        const auto group = accesses.find(region);
        if (std::optional<Race> race = group == accesses.end() ? std::nullopt : findAmong(group->second))
            return race;
    }
    return std::nullopt;
}

/// A read must wait for the last write, and a write for that and for each read since.
std::optional<Race> RaceFinder::findAmong(const std::vector<Access> &accesses) const
{
    std::vector<Access> lastWrite;
    std::vector<Access> sinceLastWrite;
    for (const Access &access : accesses) {
        if (access.kind == Access::Names)
            continue;
        const bool writes = access.kind == Access::Writes;
        if (const Access *other = firstNotAwaited(*access.node, writes ? sinceLastWrite : lastWrite))
            return writes ? Race{*other, access} : Race{access, *other};
        if (writes)
            sinceLastWrite = lastWrite = {access};
        else
            sinceLastWrite.push_back(access);
    }
    return std::nullopt;
}

const Access *RaceFinder::firstNotAwaited(const Node &node, std::span<const Access> earlier) const
{
    if (earlier.empty())
        return nullptr;
    const size_t earliest = m_places[earlier.front().node->id];
    std::unordered_set<const Node *> awaited;
    for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
        forEachDependency(*takeLast(pending), m_captures, [&](const Node &source) {
            if (m_places[source.id] >= earliest && awaited.insert(&source).second)
                pending.push_back(&source);
        });
    }
    const auto found =
        std::ranges::find_if(earlier, [&](const Access &other) { return !awaited.contains(other.node); });
    return found == earlier.end() ? nullptr : &*found;
}

} // namespace switchyard
