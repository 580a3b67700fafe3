#include "core/analysis/liveness.h"

#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard {

bool hasSeparateOutputs(const Node &node)
{
    return isConditional(roleOf(node)) || roleOf(node) == Role::Call
           || (isLoop(node) && !loopForm(node).hasFixedLayout);
}

Liveness::Liveness(const Graph &graph, const Feeds *feeds)
    : m_graph(graph), m_nodes(graph.idLimit()), m_given(graph.idLimit())
{
    for (const GraphInput &input : graph.inputs) {
        m_given[input.node->id] = feeds && (input.pinned || feeds->contains(input.name));
        if (!feeds && input.node->attributeOr(keptInputAttribute, false))
            need(*input.node);
    }
    for (const Value &result : graph.root().results)
        need(result);
    for (const Node *effect : graph.root().controlResults)
        need(*effect);
    while (!m_pendingOutputs.empty() || !m_pendingNodes.empty()) {
        for (const Value &output : std::exchange(m_pendingOutputs, {}))
            needOutput(output);
        while (!m_pendingNodes.empty())
            needInputsOf(*takeLast(m_pendingNodes));
    }
}

bool Liveness::isDataflow(const Region &region) const
{
    const auto [entry, isNew] = m_isDataflow.try_emplace(&region);
    if (isNew)
        entry->second =
            std::ranges::any_of(region.nodes, [](const Node *node) { return isDataflowControl(roleOf(*node)); });
    return entry->second;
}

const Captures &Liveness::captures() const
{
    return m_captures ? *m_captures : m_captures.emplace(m_graph.root());
}

void Liveness::need(const Node &node)
{
    if (!m_nodes[node.id]) {
        m_nodes[node.id] = true;
        m_pendingNodes.push_back(&node);
    }
}

void Liveness::need(Value value)
{
    if (!value)
        return;
    need(*value.node);
    if (!value.node->regions.empty() && hasSeparateOutputs(*value.node) && m_outputs.insert(keyOf(value)).second)
        m_pendingOutputs.push_back(value);
}

void Liveness::needOutput(Value output)
{
    const LoopForm form = loopForm(*output.node);
    if (form.loop)
        need(form.next(output.index));
    if (output.index < form.carriedCount)
        need(form.first(output.index));
    for (const Region *region : form.loop ? std::span<Region *const>() : output.node->regions)
        need(region->results[output.index]);
}

void Liveness::needInputsOf(const Node &node)
{
    if (m_given[node.id])
        return;
    if (node.isParameter()) {
        const LoopForm form = loopForm(*node.parent->owner);
        const int index = form.loop ? parameterIndex(node) - form.firstParameter : -1;
        return need(index >= 0 && index < form.carriedCount ? form.loop->output(index) : Value());
    }
    for (const Node *control : node.controlInputs)
        need(*control);
    const bool isSeparate = !node.regions.empty() && hasSeparateOutputs(node);
    const LoopForm form = isSeparate ? loopForm(node) : LoopForm();
    // Among Switches, any input or captured value may be what makes the node dead.
    const bool mayBeDead = !node.regions.empty() && isDataflow(*node.parent);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (mayBeDead || i < form.firstInput || i >= form.firstInput + form.carriedCount)
            need(node.inputs[i]);
    }
    for (const Value &captured : mayBeDead ? captures().of(node) : Values())
        need(captured);
    need(form.nextCondition);
    for (const Region *region : node.regions) {
        for (const Node *effect : region->controlResults)
            need(*effect);
        for (const Value &result : isSeparate &&region != form.condition ? std::span<const Value>() : region->results)
            need(result);
    }
}

std::vector<const GraphInput *> Liveness::unfedInputs() const
{
    std::vector<const GraphInput *> unfed;
    for (const GraphInput &input : m_graph.inputs) {
        if (isLive(*input.node) && !m_given[input.node->id] && input.node->inputs.empty())
            unfed.push_back(&input);
    }
    return unfed;
}

} // namespace switchyard
