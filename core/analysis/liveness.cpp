#include "core/analysis/liveness.h"

#include "core/ops/control_flow.h"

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
    if (isLoop(roleOf(*value.node)))
        needVariable(*value.node, value.index);
    if (isBranching(*value.node) && m_outputs.insert(keyOf(value)).second) {
        for (const Region *region : value.node->regions)
            m_pendingValues.push_back(region->results[value.index]);
    }
}

void Needs::needVariable(const Node &loop, int index)
{
    const LoopForm form = loopForm(loop);
    if (index < 0 || index >= form.carriedCount || !m_outputs.insert(keyOf(loop.output(index))).second)
        return;
    m_pendingValues.push_back(loop.inputs[form.firstInput + index]);
    m_pendingValues.push_back(form.body->results[form.firstResult + index]);
}

void Needs::needInputsOf(const Node &node)
{
    if (m_given[node.id])
        return;
    if (const Node *owner = node.parent->owner; node.isParameter() && isLoop(roleOf(*owner)))
        return needVariable(*owner, parameterIndex(node) - loopForm(*owner).firstParameter);
    // Among Switches, any input or captured value may be what makes the node dead.
    const bool mayBeDead = !node.regions.empty() && isDataflow(*node.parent);
    const LoopForm form = isLoop(roleOf(node)) ? loopForm(node) : LoopForm();
    const auto isCarried = [&form](int index, int first) {
        return index >= first && index < first + form.carriedCount;
    };
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (mayBeDead || !isCarried(i, form.firstInput))
            need(node.inputs[i]);
    }
    for (const Value &captured : mayBeDead ? m_captures->of(node) : Values())
        need(captured);
    for (const Node *control : node.controlInputs)
        need(*control);
    for (const Region *region : node.regions) {
        for (const Node *effect : region->controlResults)
            need(*effect);
        for (int i = 0; !isBranching(node) && i < std::ssize(region->results); ++i) {
            if (region != form.body || !isCarried(i, form.firstResult))
                need(region->results[i]);
        }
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
