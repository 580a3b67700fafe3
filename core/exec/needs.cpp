#include "core/exec/needs.h"

#include "core/ops/op.h"

#include <utility>

namespace switchyard {
namespace {

bool isBranching(const Node &node)
{
    return isConditional(roleOf(node)) || roleOf(node) == Role::Call;
}

} // namespace

Needs::Needs(const Graph &graph, const Feeds &feeds)
    : m_graph(graph), m_nodes(graph.idLimit()), m_given(graph.idLimit())
{
    for (const GraphInput &input : graph.inputs)
        m_given[input.node->id] = input.pinned || feeds.contains(input.name);
    for (const Region *region : regionsWithin(graph.root())) {
        if (std::ranges::any_of(region->nodes, [](const Node *node) { return isDataflowControl(roleOf(*node)); }))
            m_dataflowRegions.insert(region);
    }
    if (!m_dataflowRegions.empty())
        m_captures.emplace(graph.root());

    m_pendingValues = graph.root().results;
    for (const Node *effect : graph.root().controlResults)
        need(*effect);
    while (!m_pendingValues.empty() || !m_pendingNodes.empty()) {
        for (const Value &value : std::exchange(m_pendingValues, {}))
            need(value);
        while (!m_pendingNodes.empty()) {
            const Node &node = *m_pendingNodes.back();
            m_pendingNodes.pop_back();
            needInputsOf(node);
        }
    }
}

void Needs::need(const Node &node)
{
    if (!m_nodes[node.id]) {
        m_nodes[node.id] = true;
        m_pendingNodes.push_back(&node);
    }
}

void Needs::need(Value value)
{
    if (!value)
        return;
    need(*value.node);
    if (isBranching(*value.node) && m_outputs.insert(keyOf(value)).second) {
        for (const Region *region : value.node->regions)
            m_pendingValues.push_back(region->results[value.index]);
    }
}

void Needs::needInputsOf(const Node &node)
{
    if (m_given[node.id])
        return;
    for (const Value &input : node.inputs)
        need(input);
    for (const Node *control : node.controlInputs)
        need(*control);
    for (const Region *region : node.regions) {
        for (const Node *effect : region->controlResults)
            need(*effect);
        for (const Node *parameter : region->parameters)
            need(*parameter);
        if (!isBranching(node))
            m_pendingValues.insert(m_pendingValues.end(), region->results.begin(), region->results.end());
    }
    // Among Switches, any captured value may be what makes the node dead.
    if (!node.regions.empty() && isDataflow(*node.parent)) {
        for (const Value &captured : m_captures->of(node))
            need(captured);
    }
}

std::vector<const GraphInput *> Needs::unfedInputs() const
{
    std::vector<const GraphInput *> unfed;
    for (const GraphInput &input : m_graph.inputs) {
        if (has(*input.node) && !m_given[input.node->id] && input.node->inputs.empty())
            unfed.push_back(&input);
    }
    return unfed;
}

} // namespace switchyard
