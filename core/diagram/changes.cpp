#include "core/diagram/changes.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"

#include <ranges>

namespace switchyard::diagram {
namespace {

/// By the ids of `first`, the node of `second` that is the same one.
using Partners = std::vector<const Node *>;

Partners findPartners(const Graph &first, const Graph &second, Match match)
{
    std::unordered_map<std::string_view, std::vector<const Node *>> unpaired;
    if (match == Match::ByName) {
        const std::vector<Node *> nodes = nodesAndParametersWithin(second.root());
        for (const Node *node : nodes | std::views::reverse)
            unpaired[node->name].push_back(node);
    }
    Partners partners(first.idLimit());
    for (const Node *node : nodesAndParametersWithin(first.root())) {
        if (match == Match::ById) {
            partners[node->id] = second.find(node->id);
        } else if (std::vector<const Node *> &named = unpaired[node->name]; !named.empty()) {
            partners[node->id] = named.back();
            named.pop_back();
        }
    }
    return partners;
}

bool isSameInput(Value first, Value second, const Partners &partners)
{
    if (!first || !second)
        return !first && !second;
    const Value a = sourceOf(first);
    const Value b = sourceOf(second);
    if (partners[a.node->id] == b.node)
        return a.index == b.index;
    // An edge from a Merge matches one from the If or the loop variable that replaced it.
    return !partners[a.node->id] && (b.node->isParameter() || !b.node->regions.empty());
}

Change compare(const Node &a, const Node &b, const Partners &partners)
{
    const auto same = [&](Value first, Value second) { return isSameInput(first, second, partners); };
    if (a.op != b.op || a.attributes != b.attributes || !std::ranges::equal(a.inputs, b.inputs, same))
        return Change::Changed;
    const Node *ownerOfA = a.parent->owner;
    const Node *ownerOfB = b.parent->owner;
    const bool stayed =
        ownerOfA ? ownerOfB && partners[ownerOfA->id] == ownerOfB && a.parent->index() == b.parent->index() : !ownerOfB;
    return stayed ? Change::None : Change::Moved;
}

} // namespace

Changes findChanges(const Graph &first, const Graph &second, Match match)
{
    const Partners partners = findPartners(first, second, match);
    Changes changes{std::vector(first.idLimit(), Change::None), std::vector(second.idLimit(), Change::None)};
    for (const Node *node : nodesWithin(second.root()))
        changes.second[node->id] = Change::Added;
    for (const Node *node : nodesWithin(first.root())) {
        const Node *partner = partners[node->id];
        changes.first[node->id] = partner ? compare(*node, *partner, partners) : Change::Removed;
        if (partner)
            changes.second[partner->id] = changes.first[node->id];
    }
    return changes;
}

} // namespace switchyard::diagram
