#include "core/passes/simplify/prune.h"

#include "core/analysis/liveness.h"
#include "core/graph/moved_outputs.h"
#include "core/ops/control_flow.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

/// Keeps the items before `first`, and of the rest those that are live.
template <class List>
void keepLive(List &items, size_t first, const std::vector<bool> &live)
{
    size_t kept = std::min(first, items.size());
    for (size_t i = first; i < items.size(); ++i) {
        if (live[i - first] && kept++ != i)
            items[kept - 1] = std::move(items[i]);
    }
    items.resize(kept);
}

void dropDeadOutputs(Node &node, const std::vector<bool> &live, std::vector<NodeId> &removed)
{
    if (isLoop(node)) {
        const LoopForm form = loopForm(node);
        for (Region *region : node.regions) {
            for (int i = 0; i < form.carriedCount; ++i) {
                if (Node *parameter = region->parameters[form.firstParameter + i]; !live[i]) {
                    removed.push_back(parameter->id);
                    markRemoved(*parameter);
                }
            }
            keepLive(region->parameters, form.firstParameter, live);
        }
        keepLive(node.inputs, form.firstInput, live);
        keepLive(form.body->results, form.firstResult, live);
    } else {
        for (Region *region : node.regions)
            keepLive(region->results, 0, live);
    }
    keepLive(node.outputs, 0, live);
    keepLive(node.outputNames, 0, live);
    noteMovedOutputs(node, static_cast<int>(std::ranges::find(live, false) - live.begin()));
}

} // namespace

std::vector<NodeId> prune(Graph &graph)
{
    const Liveness liveness(graph);
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    std::vector<NodeId> removed;
    std::unordered_map<const Node *, std::vector<int>> newIndexes;
    for (Node *node : nodes) {
        if (!liveness.isLive(*node)) {
            removed.push_back(node->id);
            if (node->parent)
                markRemoved(*node);
        } else if (hasSeparateOutputs(*node)) {
            std::vector<bool> live(node->outputCount());
            for (int i = 0; i < node->outputCount(); ++i)
                live[i] = liveness.isLive(node->output(i));
            if (std::find(live.begin(), live.end(), false) == live.end())
                continue;
            dropDeadOutputs(*node, live, removed);
            int next = 0;
            for (const bool isLive : live)
                newIndexes[node].push_back(isLive ? next++ : -1);
        }
    }
    if (removed.empty() && newIndexes.empty())
        return removed;
    const auto renumber = [&newIndexes](Value &value, const Region &) {
        if (const auto found = newIndexes.find(value.node); found != newIndexes.end())
            value.index = found->second[value.index];
    };
    const auto isGone = [](const Node *node) { return !node->parent; };
    std::erase_if(graph.root().nodes, isGone);
    for (Node *node : nodes) {
        if (isGone(node))
            continue;
        forEachUse(*node, renumber);
        for (Region *region : node->regions)
            std::erase_if(region->nodes, isGone);
    }
    for (Value &result : graph.root().results)
        renumber(result, graph.root());
    std::erase_if(graph.inputs, [&](const GraphInput &input) { return isGone(input.node); });
    return removed;
}

bool pruneUnneeded(Graph &graph, PassContext &context)
{
    std::vector<NodeId> removed = prune(graph);
    if (!removed.empty())
        context.report.add(
            {RewriteKind::Pruned, "", counted(std::ssize(removed), "node"), "No output needs them.", removed});
    return !removed.empty();
}

} // namespace switchyard
