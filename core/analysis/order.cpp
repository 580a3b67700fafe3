#include "core/analysis/order.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"

namespace switchyard {

void sortByDependencies(std::vector<Node *> &nodes, const ListDependencies &listDependencies)
{
    if (nodes.size() < 2)
        return;
    enum class State { Waiting, Open, Placed };
    std::unordered_map<NodeId, State> states(nodes.size());
    for (const Node *node : nodes)
        states[node->id] = State::Waiting;

    // A null entry says that the node beneath it has had all its dependencies placed.
    std::vector<Node *> pending(nodes.rbegin(), nodes.rend());
    std::vector<Node *> dependencies;
    std::vector<Node *> sorted;
    sorted.reserve(nodes.size());
    while (!pending.empty()) {
        Node *node = pending.back();
        pending.pop_back();
        if (!node) {
            states[sorted.emplace_back(pending.back())->id] = State::Placed;
            pending.pop_back();
            continue;
        }
        const auto state = states.find(node->id);
        if (state == states.end() || state->second == State::Placed)
            continue;
        if (state->second == State::Open)
            throw Error({.node = node->name,
                         .cause = "It needs its own result: a loop's output leads back to one of its inputs.",
                         .remedy = "Split the loop in two, each with a frame of its own."});
        state->second = State::Open;
        pending.insert(pending.end(), {node, nullptr});
        dependencies.clear();
        listDependencies(*node, dependencies);
        std::copy_if(dependencies.rbegin(), dependencies.rend(), std::back_inserter(pending),
                     [](const Node *source) { return roleOf(*source) != Role::NextIteration; });
    }
    nodes = std::move(sorted);
}

std::vector<bool> findAwaitedNodes(const Graph &graph)
{
    std::vector<bool> isAwaited(graph.idLimit());
    const auto mark = [&isAwaited](const Node *node) { isAwaited[node->id] = true; };
    for (const Region *region : regionsWithin(graph.root())) {
        std::ranges::for_each(region->controlResults, mark);
        for (const Node *node : region->nodes)
            std::ranges::for_each(node->controlInputs, mark);
    }
    return isAwaited;
}

void sortRegions(Graph &graph)
{
    const LocalCaptures captures(graph.root());
    for (Region *region : regionsWithin(graph.root())) {
        sortByDependencies(region->nodes, [&captures](const Node &node, std::vector<Node *> &found) {
            forEachDependency(node, captures, [&found](Node &source) { found.push_back(&source); });
        });
    }
}

} // namespace switchyard
