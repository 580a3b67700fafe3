#include "core/pipeline/provenance.h"

#include "core/analysis/deciding_inputs.h"
#include "core/graph/helper_origins.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/pipeline/fitted_stage.h"

#include <fmt/format.h>

#include <mutex>
#include <span>
#include <unordered_set>

namespace switchyard {
namespace {

using NodeIds = std::vector<NodeId>;

/// A list of numbers for each node id. Most are never asked for, and a large model must open without waiting for them.
class ListsOnDemand {
public:
    /// The first call makes them all: `gather(add)` is to call `add(id, number)` for each entry, in order.
    template <class Gather>
    std::span<const uint32_t> listOf(NodeId id, Gather gather) const
    {
        const auto add = [this](NodeId key, uint32_t number) {
            m_lists.resize(std::max<size_t>(m_lists.size(), key + 1));
            m_lists[key].push_back(number);
        };
        std::call_once(m_once, gather, add);
        return id < m_lists.size() ? std::span<const uint32_t>(m_lists[id]) : std::span<const uint32_t>();
    }

private:
    mutable std::once_flag m_once;
    mutable std::vector<SmallVector<uint32_t, 2>> m_lists;
};

bool discards(RewriteKind kind)
{
    return kind == RewriteKind::Pruned || kind == RewriteKind::FoldedBranch || kind == RewriteKind::FoldedLoop
           || kind == RewriteKind::DroppedDead || kind == RewriteKind::AssumedBranch;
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
    case RewriteKind::Unrolled:
        return fmt::format("Unrolled with {}: {}", rewrite.subject, rewrite.reason);
    case RewriteKind::AssumedBranch:
        return fmt::format("Went with {}: {}", rewrite.subject, rewrite.reason);
    default:
        return rewrite.reason;
    }
}

} // namespace

struct Provenance::Index {
    std::shared_ptr<const Conversion> conversion;
    Stage result = Stage::After;
    std::vector<Rewrite> fitting;
    ListsOnDemand removals;
    ListsOnDemand additions;
    ListsOnDemand moves;
    std::vector<ListsOnDemand> heirsByStage{allStages().size()};
    std::vector<ListsOnDemand> copiesByStage{allStages().size()};

    size_t rewriteCount() const { return conversion->rewrites.size() + fitting.size(); }

    const Rewrite &rewrite(size_t index) const
    {
        const size_t earlier = conversion->rewrites.size();
        return index < earlier ? conversion->rewrites[index] : fitting[index - earlier];
    }

    /// The rewrites that name a node in that list of theirs, in order.
    std::span<const uint32_t> mentions(NodeId node, const ListsOnDemand &lists, NodeIds Rewrite::*named) const
    {
        return lists.listOf(node, [&](auto add) {
            for (uint32_t index = 0; index < rewriteCount(); ++index) {
                for (const NodeId id : rewrite(index).*named)
                    add(id, index);
            }
        });
    }

    std::span<const uint32_t> removedBy(NodeId node) const { return mentions(node, removals, &Rewrite::removed); }
    std::span<const uint32_t> addedBy(NodeId node) const { return mentions(node, additions, &Rewrite::added); }
    std::span<const uint32_t> movedBy(NodeId node) const { return mentions(node, moves, &Rewrite::moved); }

    /// The nodes of the stage that stand for a node of `before`.
    std::span<const NodeId> heirs(NodeId beforeNode, Stage stage) const
    {
        return heirsByStage[static_cast<size_t>(stage)].listOf(beforeNode, [&](auto add) {
            for (const Node *node : nodesAndParametersWithin(conversion->graph(stage).root())) {
                for (const NodeId origin : node->origins)
                    add(origin, node->id);
            }
        });
    }

    /// The nodes of the stage that unrolling a loop made.
    std::span<const NodeId> copiesFrom(NodeId loop, Stage stage) const
    {
        if (stage <= Stage::After)
            return {};
        return copiesByStage[static_cast<size_t>(stage)].listOf(loop, [&](auto add) {
            for (const Node *node : nodesWithin(conversion->graph(stage).root())) {
                for (const UnrolledTrip &trip : node->trips)
                    add(trip.loop, node->id);
            }
        });
    }

    /// The rewrite that took a node of `after` out of `fitted`. It may name only the loop or conditional around it.
    const Rewrite *removalInFitting(NodeId id) const
    {
        const Graph &fitted = conversion->graph(result);
        for (const Node *node = conversion->after().find(id); node && !fitted.find(node->id);
             node = node->parent->owner) {
            if (const auto found = removedBy(node->id); !found.empty() && found.back() >= conversion->rewrites.size())
                return &rewrite(found.back());
        }
        return nullptr;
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
        if (const auto found = heirs(origin, stage); !found.empty())
            return {found.begin(), found.end()};
        NodeIds added;
        for (const size_t index : removedBy(origin)) {
            if (rewrite(index).added.empty() || rewrite(index).kind == RewriteKind::AssumedBranch)
                continue;
            const NodeId successor = rewrite(index).added[0];
            if (conversion->graph(stage).find(successor))
                added.push_back(successor);
            else if (const Node *wide = find(successor);
                     wide && wide->origins.size() > maxHelperOrigins && copiesFrom(successor, stage).empty())
                std::ranges::copy(heirs(wide->origins.front(), stage), std::back_inserter(added));
            else
                std::ranges::copy(copiesFrom(successor, stage), std::back_inserter(added));
        }
        return added;
    }

    void explainMove(const Node &node, const Rewrite &move, std::vector<Explanation> &found) const
    {
        const bool staysThere = !move.added.empty() && node.parent->owner && node.parent->owner->id == move.added[0];
        if (move.kind == RewriteKind::InlinedCall)
            found.push_back({"Moved out of the call " + move.subject + ", which was inlined."});
        else if (move.kind == RewriteKind::FoldedBranch || move.kind == RewriteKind::AssumedBranch
                 || move.kind == RewriteKind::MadeSelect)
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
    index->fitting = conversion->reportOf(Stage::Fitted).rewrites();
    index->result = resultStage(*conversion);
    index->conversion = std::move(conversion);
    m_index = std::move(index);
}

size_t Provenance::rewriteCount() const
{
    return m_index->rewriteCount();
}

const Rewrite &Provenance::rewrite(size_t index) const
{
    return m_index->rewrite(index);
}

const Node *Provenance::find(NodeId node) const
{
    return m_index->find(node);
}

Fate Provenance::fate(NodeId beforeNode) const
{
    const Conversion &conversion = *m_index->conversion;
    // A node that only passed on a value or a pivot's edge shares the fate of what it passed on.
    for (NodeId id = beforeNode;;) {
        if (conversion.graph(m_index->result).find(id))
            return id == beforeNode ? Fate::Kept : Fate::Replaced;
        const auto removedBy = m_index->removedBy(id);
        const Rewrite *removal = removedBy.empty() ? m_index->removalInFitting(id) : &rewrite(removedBy.back());
        const RewriteKind kind = removal ? removal->kind : RewriteKind::Lowered;
        if (discards(kind) && m_index->heirs(id, m_index->result).empty())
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
    if (const auto copies = m_index->copiesFrom(node, stage); !copies.empty())
        return {copies.begin(), copies.end()};
    NodeIds found;
    std::unordered_set<NodeId> seen;
    for (const Node *source = m_index->find(node); source && found.empty();) {
        for (const NodeId origin : source->origins) {
            for (const NodeId heir : graph.find(origin) ? NodeIds{origin} : m_index->heirsOf(origin, stage)) {
                if (seen.insert(heir).second)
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
    const Node *latest = m_index->find(node);
    for (const size_t index : m_index->addedBy(node)) {
        const Rewrite &rewrite = m_index->rewrite(index);
        found.push_back({rewrite.kind == RewriteKind::Unrolled
                             ? fmt::format("Made by unrolling {}: {}", rewrite.subject, rewrite.reason)
                             : fmt::format("{}: {}. {}", rewriteTitle(rewrite.kind), rewrite.summary, rewrite.reason)});
    }
    for (const size_t index : m_index->movedBy(node)) {
        if (latest)
            m_index->explainMove(*latest, m_index->rewrite(index), found);
    }
    for (const size_t index : m_index->removedBy(node)) {
        const Rewrite &rewrite = m_index->rewrite(index);
        const bool hasOneHeir = !rewrite.added.empty() && rewrite.kind != RewriteKind::Unrolled
                                && rewrite.kind != RewriteKind::AssumedBranch;
        found.push_back(m_index->pointingTo(whyRemoved(rewrite), hasOneHeir ? rewrite.added[0] : NodeId(-1)));
    }
    if (const Rewrite *removal = m_index->removedBy(node).empty() ? m_index->removalInFitting(node) : nullptr)
        found.push_back({whyRemoved(*removal)});
    for (const Refusal &refusal : m_index->conversion->reportOf(Stage::Fitted).refusals) {
        if (refusal.node == node)
            found.push_back({"It does not fit the target, because " + refusal.cause + "."});
    }
    const Node *staying = m_index->conversion->after().find(node);
    if (!staying || !isConditional(roleOf(*staying)) || !m_index->conversion->graph(m_index->result).find(node))
        return found;
    const std::vector<DecidingInput> inputs = findDecidingInputs(m_index->conversion->after(), *staying);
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
