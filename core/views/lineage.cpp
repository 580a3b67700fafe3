#include "core/views/lineage.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

using Neighbours = std::vector<std::vector<NodeId>>;

void markReached(const Neighbours &neighbours, std::vector<NodeId> pending, std::vector<bool> &marks)
{
    std::vector<bool> seen(neighbours.size());
    while (!pending.empty()) {
        const NodeId node = takeLast(pending);
        if (seen[node])
            continue;
        seen[node] = marks[node] = true;
        pending.insert(pending.end(), neighbours[node].begin(), neighbours[node].end());
    }
}

template <class Link>
void linkParameters(const Node &owner, const Region &region, Link link)
{
    const LoopForm form = loopForm(owner);
    for (int index = 0; index < std::ssize(region.parameters); ++index) {
        const Node *parameter = region.parameters[index];
        if (const int carried = index - form.firstParameter; carried >= 0 && carried < form.carriedCount) {
            link(form.first(carried).node, parameter);
            link(form.next(carried).node, parameter);
        } else if (owner.inputs.size() == region.parameters.size()) {
            link(owner.inputs[index].node, parameter);
        } else {
            for (const Value &input : owner.inputs)
                link(input.node, parameter);
        }
    }
}

/// Calls `visit(from, to)` with the ids of each way that a value or a control edge takes.
template <class Visit>
void forEachLink(const Graph &graph, Visit visit)
{
    const auto link = [&](const Node *from, const Node *to) {
        if (from)
            visit(from->id, to->id);
    };
    for (const Node *node : nodesWithin(graph.root())) {
        for (const Value &input : node->inputs)
            link(input.node, node);
        for (const Node *control : node->controlInputs)
            link(control, node);
        for (const Region *region : node->regions) {
            for (const Value &result : region->results)
                link(result.node, node);
            linkParameters(*node, *region, link);
        }
    }
}

/// The other ends of the links that arrive at a node, or of those that leave it, each once.
std::vector<NodeId> otherEnds(const Graph &graph, NodeId node, bool arriving)
{
    std::vector<NodeId> ends;
    std::vector<bool> seen(graph.idLimit());
    forEachLink(graph, [&](NodeId from, NodeId to) {
        const auto [near, far] = arriving ? std::pair(to, from) : std::pair(from, to);
        if (near == node && far != node && !seen[far]) {
            seen[far] = true;
            ends.push_back(far);
        }
    });
    return ends;
}

} // namespace

std::vector<bool> lineageOf(const Graph &graph, std::span<const NodeId> nodes)
{
    Neighbours producers(graph.idLimit());
    Neighbours consumers(graph.idLimit());
    forEachLink(graph, [&](NodeId from, NodeId to) {
        producers[to].push_back(from);
        consumers[from].push_back(to);
    });
    const std::vector<NodeId> starts = filtered(nodes, [&](NodeId id) { return graph.find(id); });
    std::vector<bool> marks(graph.idLimit());
    markReached(producers, starts, marks);
    markReached(consumers, starts, marks);
    return marks;
}

std::vector<NodeId> producersOf(const Graph &graph, NodeId node)
{
    std::vector<NodeId> producers = otherEnds(graph, node, true);
    std::ranges::stable_partition(producers, [&](NodeId id) { return !constantOf(*graph.find(id)); });
    return producers;
}

std::vector<NodeId> consumersOf(const Graph &graph, NodeId node)
{
    return otherEnds(graph, node, false);
}

} // namespace switchyard
