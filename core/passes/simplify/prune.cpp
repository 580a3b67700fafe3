#include "core/passes/simplify/prune.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"

namespace switchyard {
namespace {

/// Whether each output can go by itself. A Scan's attributes count its outputs, so it keeps them all.
bool hasSeparateOutputs(const Node &node)
{
    const Role role = roleOf(node);
    return isConditional(role) || role == Role::Call || role == Role::While || role == Role::Loop;
}

class Liveness {
public:
    explicit Liveness(const Graph &graph) : m_live(graph.idLimit())
    {
        needAllOf(graph.root());
        for (const GraphInput &input : graph.inputs) {
            if (input.node->attributeOr(keptInputAttribute, false))
                needNode(*input.node);
        }
        while (!m_pending.empty()) {
            const Value next = m_pending.back();
            m_pending.pop_back();
            if (next.index == wholeNode)
                visitNode(*next.node);
            else
                visitOutput(*next.node, next.index);
        }
    }

    bool isLive(const Node &node) const { return m_live[node.id]; }

    /// For each live node with separate outputs, which of them are live.
    const std::unordered_map<NodeId, std::vector<bool>> &outputs() const { return m_outputs; }

private:
    static constexpr int wholeNode = -1;

    void needNode(Node &node)
    {
        if (m_live[node.id])
            return;
        m_live[node.id] = true;
        m_pending.push_back({&node, wholeNode});
        if (hasSeparateOutputs(node))
            m_outputs[node.id].resize(node.outputCount());
    }

    void needValue(Value value)
    {
        if (!value)
            return;
        needNode(*value.node);
        if (!hasSeparateOutputs(*value.node) || m_outputs[value.node->id][value.index])
            return;
        m_outputs[value.node->id][value.index] = true;
        m_pending.push_back(value);
    }

    void needEffectsOf(const Region &region)
    {
        for (Node *effect : region.controlResults)
            needNode(*effect);
    }

    void needAllOf(const Region &region)
    {
        needEffectsOf(region);
        for (const Value &result : region.results)
            needValue(result);
    }

    void visitParameter(const Node &parameter)
    {
        const Node *owner = parameter.parent->owner;
        if (!isLoop(roleOf(*owner)) || !hasSeparateOutputs(*owner))
            return;
        if (const int index = parameterIndex(parameter) - loopForm(*owner).firstParameter; index >= 0)
            needValue(owner->output(index));
    }

    void visitNode(const Node &node)
    {
        if (node.isParameter())
            return visitParameter(node);
        for (Node *control : node.controlInputs)
            needNode(*control);
        const bool separate = hasSeparateOutputs(node);
        for (const Region *region : node.regions)
            separate && region->kind != RegionKind::Condition ? needEffectsOf(*region) : needAllOf(*region);
        std::span<const Value> inputs = node.inputs;
        if (separate && isLoop(roleOf(node))) {
            const LoopForm form = loopForm(node);
            inputs = inputs.first(form.firstInput);
            for (int i = 0; i < form.firstResult; ++i)
                needValue(form.body->results[i]);
        }
        for (const Value &input : inputs)
            needValue(input);
    }

    void visitOutput(const Node &node, int index)
    {
        if (!isLoop(roleOf(node))) {
            for (const Region *region : node.regions)
                needValue(region->results[index]);
            return;
        }
        const LoopForm form = loopForm(node);
        needValue(form.body->results[form.firstResult + index]);
        if (index < form.carriedCount)
            needValue(node.inputs[form.firstInput + index]);
    }

    std::vector<bool> m_live;
    std::unordered_map<NodeId, std::vector<bool>> m_outputs;
    Values m_pending;
};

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
    if (isLoop(roleOf(node))) {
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
            const std::vector<bool> &live = liveness.outputs().at(node->id);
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

} // namespace switchyard
