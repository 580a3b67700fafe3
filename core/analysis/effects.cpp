#include "core/analysis/effects.h"

#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

/// In the order of Effect.
constexpr uint8_t flagsOfEffect[] = {
    0,                                                             // None
    Effects::UsesState,                                            // Chained
    Effects::UsesState | Effects::UsesSharedState,                 // Reads
    Effects::Acts | Effects::UsesState,                            // Reports
    Effects::Acts | Effects::UsesState | Effects::UsesSharedState, // Writes
};
static_assert(std::size(flagsOfEffect) == static_cast<size_t>(Effect::Writes) + 1);

bool breaksStructure(const Node &node)
{
    return isDataflowControl(roleOf(node)) || roleOf(node) == Role::ControlTrigger;
}

/// `starts` and their ancestors in the region. The search stops at a graph input, and so leaves out its default.
std::unordered_set<Node *> reachUpToInputs(std::vector<Node *> starts, const LocalCaptures &captures)
{
    std::unordered_set<Node *> reached;
    while (!starts.empty()) {
        Node *node = takeLast(starts);
        if (reached.insert(node).second && roleOf(*node) != Role::Input)
            forEachDependency(*node, captures, [&](Node &source) { starts.push_back(&source); });
    }
    return reached;
}

/// An effect that only an input's default needs must not run when the input is fed, so it becomes a control input of
/// that input. Returns the other nodes of `acting`.
std::vector<Node *> leaveToInputs(Graph &graph, std::vector<Node *> acting, const Effects &effects)
{
    const auto hidesEffects = [&](const GraphInput &input) { return effects.follows(*input.node, Effects::Acts); };
    if (std::ranges::none_of(graph.inputs, hidesEffects))
        return acting;
    std::vector<Node *> ends = graph.root().controlResults;
    for (const Value &result : graph.root().results)
        ends.push_back(result.node);
    const std::unordered_set<Node *> alwaysRun = reachUpToInputs(std::move(ends), effects.captures());
    std::unordered_set<const Node *> left;
    for (const GraphInput &input : graph.inputs | std::views::filter(hidesEffects)) {
        std::vector<Node *> sources;
        forEachDependency(*input.node, effects.captures(), [&](Node &source) { sources.push_back(&source); });
        const std::unordered_set<Node *> behind = reachUpToInputs(std::move(sources), effects.captures());
        std::vector<Node *> &waits = input.node->controlInputs;
        for (Node *node : acting) {
            if (!behind.contains(node) || alwaysRun.contains(node))
                continue;
            left.insert(node);
            if (std::ranges::count(waits, node) == 0)
                waits.push_back(node);
        }
    }
    std::erase_if(acting, [&left](const Node *node) { return left.contains(node); });
    return acting;
}

} // namespace

bool isRef(Value value)
{
    const Role role = roleOf(*value.node);
    if (role == Role::Constant || !value.node->regions.empty())
        return false;
    const ArgumentSignature *argument = placeOfOutput(*value.node, value.index).argument;
    return argument && argument->isRef;
}

bool readsVariable(const Node &node)
{
    return opOf(node).effect == Effect::Reads;
}

Effects::Effects(const Graph &graph) : m_own(graph.idLimit()), m_upstream(graph.idLimit())
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    bool isPure = true;
    for (const Node *node : nodes | std::views::reverse) {
        const uint8_t own = m_own[node->id] |= flagsOfEffect[static_cast<size_t>(effectOf(*node))];
        if (own && node->parent->owner)
            m_own[node->parent->owner->id] |= own;
        isPure = isPure && !own && !breaksStructure(*node);
    }
    if (isPure)
        return;
    m_captures.emplace(graph.root());
    for (const Node *node : nodes) {
        uint8_t &upstream = m_upstream[node->id] = m_own[node->id];
        const Node *owner = node->parent->owner;
        if (breaksStructure(*node) || (owner && isUnstructured(*owner)))
            upstream |= Unstructured;
        forEachDependency(*node, *m_captures, [&](const Node &source) {
            if (source.parent == node->parent)
                upstream |= m_upstream[source.id];
        });
    }
}

void keepEffects(Graph &graph)
{
    const Effects effects(graph);
    for (Region *region : regionsWithin(graph.root())) {
        const auto isKept = [&](const Node *node) {
            return effects.has(*node, Effects::Acts) && !effects.isUnstructured(*node);
        };
        std::vector<Node *> acting = filtered(region->nodes, isKept);
        if (!region->owner)
            acting = leaveToInputs(graph, std::move(acting), effects);
        std::erase_if(region->controlResults, isKept);
        std::ranges::copy(acting, std::back_inserter(region->controlResults));
    }
}

} // namespace switchyard
