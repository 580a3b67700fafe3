#include "core/passes/flatten/assumption_guards.h"

#include "core/analysis/effects.h"
#include "core/passes/flatten/guards.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <unordered_set>

namespace switchyard {
namespace {

/// Stand-ins cost copies in every run, which is too high a price for the whole of a large model.
constexpr int maxGuardedNodes = 200;

NodeId ownerOf(const Node &node)
{
    return node.parent->owner ? node.parent->owner->id : node.id;
}

bool isSteady(Value value)
{
    const auto hasItsShape = [&value](const Region *branch) {
        return Emitter::haveOneShape(branch->results[value.index], value);
    };
    return isConditional(roleOf(*value.node)) && isFloat(value.type().dtype)
           && std::ranges::all_of(value.node->regions, hasItsShape);
}

/// Puts a node of the root, and all that it needs, before the other nodes.
void moveToFront(Graph &graph, const Node &node)
{
    const LocalCaptures captures(graph.root());
    std::unordered_set<const Node *> needed = {&node};
    for (std::vector<const Node *> pending = {&node}; !pending.empty();) {
        forEachDependency(*takeLast(pending), captures, [&](const Node &source) {
            if (needed.insert(&source).second)
                pending.push_back(&source);
        });
    }
    std::ranges::stable_partition(graph.root().nodes, [&needed](const Node *one) { return needed.contains(one); });
}

/// A stand-in for one node would upset the next, so it is thorough or it guards only the branches, without any.
class Guarding {
public:
    Guarding(Graph &graph, Value holds, const AssumptionGuards::Places &places, bool isThorough)
        : m_emit(graph), m_guards(m_emit, isThorough), m_holds(graph.find(holds.node->id)->output(holds.index)),
          m_places(places), m_captures(graph.root()), m_isThorough(isThorough)
    {
    }

    /// Returns false if it cannot be thorough. The graph is then of no use.
    bool visit(Region &region, bool isMisled)
    {
        return std::ranges::all_of(std::exchange(region.nodes, {}), [&](Node *node) {
            const bool followsOdd = m_isThorough && (isMisled || usesFolded(*node) || usesOdd(*node));
            const bool isSuspect = followsOdd || hasLeftItsBranch(*node);
            if (m_isThorough && isSuspect && ++m_suspectCount > maxGuardedNodes)
                return false;
            if (followsOdd)
                m_odd.insert(node);
            return node->regions.empty() ? appendPlain(region, *node, isSuspect)
                                         : appendOwner(region, *node, isSuspect);
        });
    }

    std::vector<NodeId> takeAdded() { return m_emit.takeAdded(); }

private:
    bool hasLeftItsBranch(const Node &node) const
    {
        const auto place = m_places.find(node.id);
        return place != m_places.end() && place->second.owner != ownerOf(node);
    }

    /// Whether folding gave it a value on which it, or a node after it, may fail.
    bool usesFolded(Node &node) const
    {
        const auto place = m_places.find(node.id);
        if (place == m_places.end())
            return false;
        const bool onlyComputes = node.regions.empty() && !opOf(node).isSizedByValues && node.outputCount() == 1
                                  && isFloat(node.outputs[0].dtype);
        bool isFound = false;
        size_t index = 0;
        forEachUse(node, [&](Value value, const Region &) {
            const AssumptionGuards::Use &use = place->second.uses.at(index++);
            isFound = isFound || (use.value != keyOf(value) && !use.isSteady && !(use.isTruth && onlyComputes));
        });
        return isFound;
    }

    bool usesOdd(const Node &node) const
    {
        bool isFound = false;
        forEachDependency(node, m_captures, [&](const Node &source) { isFound = isFound || m_odd.contains(&source); });
        return isFound;
    }

    bool appendPlain(Region &region, Node &node, bool isSuspect)
    {
        m_emit.moveTo(region, node);
        bool isSafe = !isSuspect || !m_emit.idioms.listAccessOf(node);
        try {
            isSafe = m_guards.append(node, isSuspect && isSafe ? m_holds : Value()).empty() && isSafe;
        } catch (const Error &) {
            if (region.nodes.empty() || region.nodes.back() != &node)
                region.append(node);
            isSafe = false;
        }
        for (int index = 0; index < node.outputCount(); ++index) {
            if (m_guards.hasUnsteadyShape(node.output(index)))
                m_odd.insert(&node);
        }
        return isSafe || !m_isThorough;
    }

    bool appendOwner(Region &region, Node &owner, bool isSuspect)
    {
        region.append(owner);
        const size_t oddCount = m_odd.size();
        for (Region *inner : owner.regions) {
            // No value enters a function from outside.
            if (inner->kind != RegionKind::Function && !visit(*inner, isSuspect))
                return false;
        }
        if (!m_isThorough || (!isSuspect && m_odd.size() == oddCount))
            return true;
        m_odd.insert(&owner);
        if (isConditional(roleOf(owner)))
            m_emit.joinBranches(owner);
        return isConditional(roleOf(owner));
    }

    Emitter m_emit;
    BranchGuards m_guards;
    const Value m_holds;
    const AssumptionGuards::Places &m_places;
    const LocalCaptures m_captures;
    const bool m_isThorough;
    /// The nodes that may give other shapes or indices than the true ones.
    std::unordered_set<const Node *> m_odd;
    int m_suspectCount = 0;
};

} // namespace

AssumptionGuards::AssumptionGuards(Graph &graph)
{
    analyzeValues(graph, Evaluation::ForShapes, SizeOptions{Certainty::ForRewriting});
    for (Node *node : nodesWithin(graph.root())) {
        Place &place = m_places[node->id] = {ownerOf(*node)};
        forEachUse(*node, [&place](Value value, const Region &) {
            const bool isTruth = value.type().dtype == DType::Bool && value.node->regions.empty();
            place.uses.push_back({keyOf(value), isTruth, isSteady(value)});
        });
    }
}

void AssumptionGuards::add(Graph &graph, Value holds, PassReport &report) const
{
    const Effects effects(graph);
    if (std::ranges::any_of(nodesWithin(graph.root()), [&](const Node *node) { return effects.isUnstructured(*node); }))
        return;
    moveToFront(graph, *holds.node);
    Graph trial = graph.clone();
    const bool isThorough = Guarding(trial, holds, m_places, true).visit(trial.root(), false);
    Guarding guarding(graph, holds, m_places, isThorough);
    guarding.visit(graph.root(), false);
    if (std::vector<NodeId> added = guarding.takeAdded(); !added.empty())
        report.add({.kind = RewriteKind::AddedCheck,
                    .subject = std::string(assumptionsOutput),
                    .summary = "guards of " + counted(std::ssize(added), "node"),
                    .reason = "They let a run finish although it breaks what was assumed of sizes.",
                    .added = std::move(added)});
}

} // namespace switchyard
