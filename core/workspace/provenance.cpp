#include "core/workspace/provenance.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/deciding_inputs.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

using NodeIds = std::vector<NodeId>;

bool discards(RewriteKind kind)
{
    return kind == RewriteKind::Pruned || kind == RewriteKind::FoldedBranch || kind == RewriteKind::FoldedLoop
           || kind == RewriteKind::DroppedDead;
}

std::string whyRemoved(const Rewrite &rewrite)
{
    switch (rewrite.kind) {
    case RewriteKind::Pruned:
        return "Pruned: no output needs it.";
    case RewriteKind::DroppedIdentity:
        return "Dropped: it only passed a value or a control edge on.";
    case RewriteKind::DroppedDead:
        return "Dropped: nothing needs it any longer.";
    case RewriteKind::FoldedBranch:
    case RewriteKind::FoldedLoop:
        return fmt::format("Folded away with {}: {}", rewrite.subject, rewrite.reason);
    case RewriteKind::FrameToWhile:
        return "Became part of a While, with the rest of its frame:";
    case RewriteKind::SwitchToIf:
        return "Became part of an If, with the other Switches and Merges on its predicate:";
    case RewriteKind::SwitchToCase:
        return "Became part of a Case, with the other Switches and Merges on its index:";
    case RewriteKind::FoldedConstant:
        return fmt::format("Computed ahead of time, giving the constant {}:", rewrite.summary);
    default:
        return rewrite.reason;
    }
}

} // namespace

struct Provenance::Index {
    /// By node id, the rewrites that name it, in order.
    struct Mentions {
        SmallVector<int, 2> removedBy;
        SmallVector<int, 2> addedBy;
        SmallVector<int, 2> movedBy;
    };

    std::shared_ptr<const Conversion> conversion;
    std::vector<Mentions> mentions;
    /// For each stage, from a node of `before` to the nodes that stand for it.
    std::map<Stage, std::unordered_map<NodeId, NodeIds>> heirs;

    const Rewrite &rewrite(int index) const { return conversion->rewrites[index]; }

    const Mentions &mentionsOf(NodeId node) const
    {
        static const Mentions none;
        return node < mentions.size() ? mentions[node] : none;
    }

    /// In the latest stage that has it.
    const Node *find(NodeId id) const
    {
        const Node *found = nullptr;
        for (const auto &[stage, graph] : conversion->stages)
            found = graph->find(id) ? graph->find(id) : found;
        return found;
    }

    Explanation pointingTo(std::string text, NodeId target) const
    {
        const Node *node = find(target);
        if (node)
            return {std::move(text), target, node->name};
        if (text.ends_with(':'))
            text.back() = '.';
        return {std::move(text)};
    }

    NodeIds heirsOf(NodeId origin, Stage stage) const
    {
        const auto &ofStage = heirs.at(stage);
        if (const auto found = ofStage.find(origin); found != ofStage.end())
            return found->second;
        NodeIds added;
        for (const int index : mentionsOf(origin).removedBy) {
            if (!rewrite(index).added.empty() && conversion->graph(stage).find(rewrite(index).added[0]))
                added.push_back(rewrite(index).added[0]);
        }
        return added;
    }

    void explainMove(const Node &node, const Rewrite &move, std::vector<Explanation> &found) const
    {
        const bool staysThere = !move.added.empty() && node.parent->owner && node.parent->owner->id == move.added[0];
        if (move.kind == RewriteKind::InlinedCall)
            found.push_back({"Moved out of the call " + move.subject + ", which was inlined."});
        else if (move.kind == RewriteKind::FoldedBranch)
            found.push_back({fmt::format("Moved out of {}: {}", move.subject, move.reason)});
        else if (staysThere && move.kind == RewriteKind::FrameToWhile)
            found.push_back(pointingTo("It ran inside a frame, so it moved into the " + node.parent->label() + " of",
                                       move.added[0]));
        else if (staysThere)
            found.push_back(pointingTo(fmt::format("It ran on one side of '{}' only, so it moved into the {} branch of",
                                                   node.parent->owner->inputs[0].name(), node.parent->label()),
                                       move.added[0]));
    }
};

Provenance::Provenance(std::shared_ptr<const Conversion> conversion)
{
    auto index = std::make_shared<Index>();
    for (const auto &[stage, graph] : conversion->stages) {
        index->mentions.resize(std::max(index->mentions.size(), graph->idLimit()));
        auto &heirs = index->heirs[stage];
        for (const auto &nodes = nodesAndParametersWithin(graph->root()); const Node *node : nodes) {
            for (const NodeId origin : node->origins)
                heirs[origin].push_back(node->id);
        }
    }
    for (int i = 0; i < std::ssize(conversion->rewrites); ++i) {
        const Rewrite &rewrite = conversion->rewrites[i];
        for (const NodeId id : rewrite.removed)
            index->mentions[id].removedBy.push_back(i);
        for (const NodeId id : rewrite.added)
            index->mentions[id].addedBy.push_back(i);
        for (const NodeId id : rewrite.moved)
            index->mentions[id].movedBy.push_back(i);
    }
    index->conversion = std::move(conversion);
    m_index = std::move(index);
}

Fate Provenance::fate(NodeId beforeNode) const
{
    const Conversion &conversion = *m_index->conversion;
    // A node that only passed on a value or a pivot's edge shares the fate of what it passed on.
    for (NodeId id = beforeNode;;) {
        if (conversion.after().find(id))
            return id == beforeNode ? Fate::Kept : Fate::Replaced;
        const auto &removedBy = m_index->mentionsOf(id).removedBy;
        const RewriteKind kind = removedBy.empty() ? RewriteKind::Lowered : m_index->rewrite(removedBy.back()).kind;
        if (discards(kind) && !m_index->heirs.at(Stage::After).contains(id))
            return Fate::Removed;
        const Node *node = conversion.before().find(id);
        if (kind != RewriteKind::DroppedIdentity || !node || node->inputs.size() != 1 || id != beforeNode)
            return Fate::Replaced;
        id = node->inputs[0].node->id;
    }
}

std::vector<NodeId> Provenance::counterparts(NodeId node, Stage stage) const
{
    const Graph &graph = m_index->conversion->graph(stage);
    if (graph.find(node))
        return {node};
    NodeIds found;
    for (const Node *source = m_index->find(node); source && found.empty();) {
        for (const NodeId origin : source->origins) {
            for (const NodeId heir : graph.find(origin) ? NodeIds{origin} : m_index->heirsOf(origin, stage)) {
                if (!std::ranges::count(found, heir))
                    found.push_back(heir);
            }
        }
        source = roleOf(*source) == Role::Identity && !source->inputs.empty() ? source->inputs[0].node : nullptr;
    }
    return found;
}

std::vector<Explanation> Provenance::explain(NodeId node) const
{
    std::vector<Explanation> found;
    const Index::Mentions &mentions = m_index->mentionsOf(node);
    const Node *latest = m_index->find(node);
    for (const int index : mentions.addedBy) {
        const Rewrite &rewrite = m_index->rewrite(index);
        found.push_back({fmt::format("{}: {}. {}", rewriteTitle(rewrite.kind), rewrite.summary, rewrite.reason)});
    }
    for (const int index : mentions.movedBy) {
        if (latest)
            m_index->explainMove(*latest, m_index->rewrite(index), found);
    }
    for (const int index : mentions.removedBy) {
        const Rewrite &rewrite = m_index->rewrite(index);
        found.push_back(
            m_index->pointingTo(whyRemoved(rewrite), rewrite.added.empty() ? NodeId(-1) : rewrite.added[0]));
    }
    const Node *staying = m_index->conversion->after().find(node);
    if (!staying || !isConditional(roleOf(*staying)))
        return found;
    const std::vector<DecidingInput> inputs = findDecidingInputs(*staying);
    for (const DecidingInput &input : inputs) {
        const std::string text = describe(input);
        found.push_back(
            m_index->pointingTo("It stays because it depends on " + text.substr(0, text.find(" '")), input.node->id));
    }
    if (inputs.empty())
        found.push_back({m_index->conversion->options.fold ? "It stays because its branch is known only during a run."
                                                           : "It stays because folding is off."});
    return found;
}

} // namespace switchyard
