#include "core/compare/changes.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

bool isSameInput(Value first, Value second, const Graph &secondGraph)
{
    if (!first || !second)
        return !first && !second;
    const Value a = sourceOf(first);
    const Value b = sourceOf(second);
    if (a.node->id == b.node->id)
        return a.index == b.index;
    // An edge from a Merge matches one from the If or the loop variable that replaced it.
    return !secondGraph.find(a.node->id) && (b.node->isParameter() || !b.node->regions.empty());
}

Change compare(const Node &a, const Node &b, const Graph &secondGraph)
{
    const auto same = [&](Value first, Value second) { return isSameInput(first, second, secondGraph); };
    if (a.op != b.op || a.attributes != b.attributes || !std::ranges::equal(a.inputs, b.inputs, same))
        return Change::Changed;
    const Node *ownerOfA = a.parent->owner;
    const Node *ownerOfB = b.parent->owner;
    const bool stayed =
        ownerOfA ? ownerOfB && ownerOfA->id == ownerOfB->id && a.parent->index() == b.parent->index() : !ownerOfB;
    return stayed ? Change::None : Change::Moved;
}

/// Of the nodes of a stage that catch the eye: how many there are, and which of them another stage lacks.
struct Census {
    size_t count = 0;
    size_t lacking = 0;
    bool lacksControlFlow = false;
};

Census takeCensus(const Graph &graph, const Graph &other)
{
    Census census;
    // These hang on nothing but constants and shapes.
    std::vector<bool> isFixed(graph.idLimit());
    std::vector<bool> isOfShapes(graph.idLimit());
    const auto isSet = [](const std::vector<bool> &flags) {
        return [&flags](Value input) { return input && flags[input.node->id]; };
    };
    for (const Node *node : nodesWithin(graph.root())) {
        const Role role = roleOf(*node);
        const bool readsShape = meaningOf(*node) == Meaning::ShapeOf;
        isFixed[node->id] = readsShape || role == Role::Constant
                            || (!node->inputs.empty() && std::ranges::all_of(node->inputs, isSet(isFixed)));
        isOfShapes[node->id] =
            readsShape || (isFixed[node->id] && std::ranges::any_of(node->inputs, isSet(isOfShapes)));
        const bool isMinor = role == Role::Constant || role == Role::Identity || role == Role::NoOp;
        if (isMinor || (isOfShapes[node->id] && !isControlFlow(role)))
            continue;
        ++census.count;
        if (!other.find(node->id)) {
            ++census.lacking;
            census.lacksControlFlow = census.lacksControlFlow || isControlFlow(role);
        }
    }
    return census;
}

} // namespace

Changes findChanges(const Graph &first, const Graph &second)
{
    Changes changes{std::vector(first.idLimit(), Change::None), std::vector(second.idLimit(), Change::None)};
    for (const Node *node : nodesWithin(second.root()))
        changes.second[node->id] = Change::Added;
    for (const Node *node : nodesWithin(first.root())) {
        const Node *partner = second.find(node->id);
        changes.first[node->id] = partner ? compare(*node, *partner, second) : Change::Removed;
        if (partner)
            changes.second[partner->id] = changes.first[node->id];
    }
    return changes;
}

bool areMuchTheSame(const Graph &earlier, const Graph &later)
{
    // The boxes of a large graph hide more, such as the clean-up of a transformer's masks.
    constexpr size_t largeGraph = 100;
    const Census went = takeCensus(earlier, later);
    if (went.lacksControlFlow)
        return false;
    const Census came = takeCensus(later, earlier);
    const size_t nodesPerChange = went.count >= largeGraph ? 3 : 10;
    return !came.lacksControlFlow && std::max(went.lacking, came.lacking) * nodesPerChange <= went.count;
}

std::string countChanges(const std::vector<Change> &changes)
{
    using enum Change;
    std::string text;
    for (const auto &[change, words] : {std::pair(Removed, "− {} removed"), std::pair(Added, "+ {} added"),
                                        std::pair(Changed, "~ {} changed"), std::pair(Moved, "› {} moved")}) {
        if (const auto count = std::ranges::count(changes, change); count > 0)
            text += (text.empty() ? "" : ",  ") + fmt::format(fmt::runtime(words), count);
    }
    return text.empty() ? "no changes" : text;
}

} // namespace switchyard
