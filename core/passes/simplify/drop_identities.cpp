#include "core/analysis/effects.h"
#include "core/graph/graph_edit.h"
#include "core/ops/op.h"
#include "core/passes/simplify/simplify.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

using Nodes = std::vector<Node *>;

/// A NoOp that joins more edges than this stays, since each of its users would need them all.
constexpr size_t maxForwardedEdges = 8;

/// Whether the node computes nothing. An Identity of a ref variable does: it fixes when the variable is read.
bool onlyPassesOn(const Node &node)
{
    const Role role = roleOf(node);
    return role == Role::NoOp || role == Role::Constant || role == Role::Input || role == Role::Parameter
           || (role == Role::Identity && std::ssize(node.inputs) == node.outputCount()
               && std::ranges::none_of(node.inputs, [](Value input) { return !input || isRef(input); }));
}

/// Most of ONNX's graphs have nothing to drop, which is far sooner told than by trying.
bool hasNothingToDrop(const Region &root)
{
    const auto isPlain = [](const Node *node) {
        const Role role = roleOf(*node);
        return role != Role::Identity && role != Role::NoOp && node->controlInputs.empty() && node->regions.empty();
    };
    return root.controlResults.empty() && std::ranges::all_of(root.nodes, isPlain);
}

class IdentityDropper {
public:
    explicit IdentityDropper(Graph &graph)
        : m_graph(graph), m_nodes(nodesWithin(graph.root())), m_effects(graph), m_edit(graph), m_isUsed(graph.idLimit())
    {
        const auto markUsed = [this](Value value, const Region &) { m_isUsed[value.node->id] = true; };
        for (const Region *region : regionsWithin(graph.root())) {
            for (const Value &result : region->results)
                markUsed(result, *region);
        }
        for (Node *node : m_nodes | std::views::reverse) {
            if (roleOf(*node) != Role::Identity || m_isUsed[node->id])
                forEachUse(*node, markUsed);
        }
    }

    bool run(PassReport &report)
    {
        for (Node *node : m_nodes) {
            if (!m_effects.isUnstructured(*node))
                visit(*node);
        }
        for (Region *region : regionsWithin(m_graph.root())) {
            Nodes effects = forwarded(region->controlResults);
            std::erase_if(effects, [this](const Node *node) { return !mustRun(*node); });
            m_changed |= effects != region->controlResults;
            region->controlResults = std::move(effects);
        }
        m_changed |= m_edit.commit();
        report.addSweep(RewriteKind::DroppedIdentity, "They only passed a value or a control edge on.", m_dropped);
        if (m_changed)
            placeControlEdges(m_graph);
        return dropImpliedEdges() || m_changed;
    }

private:
    /// A pure node that only a control edge reaches is there to fail, as CheckNumerics may.
    bool mustRun(const Node &node) const
    {
        return m_effects.has(node, Effects::UsesState) || m_effects.isUnstructured(node)
               || (!m_isUsed[node.id] && node.regions.empty() && roleOf(node) != Role::Variable);
    }

    /// Follows control edges back through Identities and NoOps, and keeps only the sources whose running matters.
    Nodes forwarded(const Nodes &sources) const
    {
        Nodes found;
        for (Node *source : sources) {
            if (const auto passed = m_passedOn.find(source->id); passed != m_passedOn.end())
                std::ranges::copy(passed->second, std::back_inserter(found));
            else if (!source->isParameter() && (mustRun(*source) || m_effects.follows(*source, Effects::UsesState)))
                found.push_back(source);
        }
        std::ranges::sort(found, {}, &Node::id);
        found.erase(std::unique(found.begin(), found.end()), found.end());
        return found;
    }

    void visit(Node &node)
    {
        Nodes waits = forwarded(node.controlInputs);
        // An edge from outside the region moves to the region's owner, which frees a constant in a branch of it.
        std::erase_if(waits, [&](Node *source) {
            if (source->parent != node.parent)
                node.parent->owner->controlInputs.push_back(source);
            return source->parent != node.parent;
        });
        m_changed |= !std::ranges::is_permutation(waits, node.controlInputs);
        node.controlInputs = waits;
        if (!onlyPassesOn(node))
            return;

        const Role role = roleOf(node);
        if (role == Role::Identity) {
            for (const Value &input : node.inputs)
                waits.push_back(input.node);
            waits = forwarded(waits);
        }
        const bool isDropped = role == Role::NoOp ? waits.size() <= maxForwardedEdges
                                                  : role == Role::Identity && node.controlInputs.empty();
        if (isDropped) {
            for (int i = 0; i < node.outputCount(); ++i)
                m_edit.replace(node.output(i), node.inputs[i]);
            m_edit.replaceControl(node, waits);
            m_edit.remove(node);
            m_dropped.push_back(node.id);
        }
        if (isDropped || waits.size() <= maxForwardedEdges)
            m_passedOn[node.id] = std::move(waits);
    }

    /// Drops each control edge that a data edge between the same two nodes implies.
    bool dropImpliedEdges()
    {
        std::optional<LocalCaptures> captures;
        bool dropped = false;
        for (Node *node : nodesWithin(m_graph.root())) {
            if (node->controlInputs.empty() || m_effects.isUnstructured(*node))
                continue;
            std::unordered_set<const Node *> used;
            for (const Value &input : node->inputs)
                used.insert(input.node);
            if (!node->regions.empty() && !captures)
                captures.emplace(m_graph.root());
            for (const Value &captured : node->regions.empty() ? Values{} : captures->of(*node))
                used.insert(captured.node);
            // An edge from a write to a node with regions stays, since folding may yet remove the data edge.
            dropped |= std::erase_if(node->controlInputs,
                                     [&](const Node *source) {
                                         return used.contains(source)
                                                && (node->regions.empty()
                                                    || !m_effects.follows(*source, Effects::UsesSharedState));
                                     })
                       > 0;
        }
        return dropped;
    }

    Graph &m_graph;
    const Nodes m_nodes;
    const Effects m_effects;
    GraphEdit m_edit;
    std::vector<bool> m_isUsed;
    std::unordered_map<NodeId, Nodes> m_passedOn;
    std::vector<NodeId> m_dropped;
    bool m_changed = false;
};

} // namespace

bool dropIdentities(Graph &graph, PassContext &context)
{
    return !hasNothingToDrop(graph.root()) && IdentityDropper(graph).run(context.report);
}

} // namespace switchyard
