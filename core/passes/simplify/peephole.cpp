#include "core/passes/simplify/peephole.h"

#include "core/analysis/effects.h"
#include "core/graph/prefetch.h"
#include "core/ops/node_factory.h"
#include "core/support/context.h"

#include <fmt/format.h>

namespace switchyard {

bool Peephole::sweep(Graph &graph, PassContext &context, Rule rule)
{
    if (!context.fold)
        return false;
    Peephole peephole(graph, context.report);
    peephole.m_users.reserve(graph.root().nodes.size());
    std::vector<bool> isAwaited(graph.idLimit());
    for (const Region *region : regionsWithin(graph.root())) {
        peephole.noteUsers(*region);
        for (const Node *effect : region->controlResults)
            isAwaited[effect->id] = true;
        for (const Node *node : region->nodes) {
            for (const Node *source : node->controlInputs)
                isAwaited[source->id] = true;
        }
    }
    const Effects effects(graph);
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    for (size_t index = 0; Node * node : nodes) {
        prefetchAfter(nodes, index++);
        throwIfStopped();
        for (Value &input : node->inputs)
            input = peephole.m_edit.resolve(input);
        if (roleOf(*node) == Role::Plain && isKnown(*node) && node->regions.empty() && !node->outputs.empty()
            && node->controlInputs.empty() && !isAwaited[node->id] && !effects.isUnstructured(*node))
            peephole.visit(*node, rule);
    }
    peephole.m_edit.commit();
    return peephole.m_hasChanged;
}

void Peephole::noteUsers(const Region &region)
{
    for (const Node *node : region.nodes) {
        for (const Value &input : node->inputs) {
            if (input)
                m_users[keyOf(input)].push_back(node);
        }
    }
    for (const Value &result : region.results)
        m_users[keyOf(result)].push_back(nullptr);
}

void Peephole::visit(Node &node, Rule rule)
{
    try {
        for (m_node = &node; m_node && rule(*this);)
            m_hasChanged = true;
    } catch (const Error &) {
        m_node = nullptr; // A run will say what is wrong with it.
    }
}

std::span<const Node *const> Peephole::usersOf(Value value) const
{
    const auto found = m_users.find(keyOf(value));
    return found == m_users.end() ? std::span<const Node *const>() : found->second;
}

Value Peephole::constant(std::string_view purpose, Tensor value)
{
    Node &node = makeConstant(m_graph, fmt::format("{}/{}", m_node->name, purpose), std::move(value));
    // It stands for no value of the file.
    m_edit.insertBefore(*m_node, node).origins.clear();
    return node.output();
}

void Peephole::replaceWith(Value value)
{
    if (const auto old = m_users.extract(keyOf(output()))) {
        auto &users = m_users[keyOf(value)];
        users.insert(users.end(), old.mapped().begin(), old.mapped().end());
    }
    m_edit.replace(output(), value);
    m_edit.remove(*m_node);
}

void Peephole::supersedeInputs(const Node &node, std::span<const Value> kept)
{
    for (const Value &input : node.inputs) {
        if (input && !input.node->isParameter() && std::ranges::count(kept, input) == 0)
            m_report.supersede({&input.node->id, 1});
    }
}

bool Peephole::bypass(Value same, std::string reason)
{
    m_report.add({.kind = RewriteKind::Bypassed,
                  .subject = m_node->name,
                  .summary = m_node->op.name() + " dropped",
                  .reason = std::move(reason),
                  .removed = {m_node->id},
                  .added = {same.node->id}});
    supersedeInputs(*m_node, {&same, 1});
    // An origin does not say which output is meant.
    Node &source = *same.node;
    if (source.outputCount() == 1 && source.regions.empty() && !source.isParameter() && !source.origins.empty())
        source.origins.insert(source.origins.end(), m_node->origins.begin(), m_node->origins.end());
    replaceWith(same);
    m_node = nullptr;
    return true;
}

bool Peephole::restate(OpId op, const Values &inputs, Attributes attributes, std::string reason)
{
    Node &old = *m_node;
    Node &node = op == old.op ? old : m_edit.insertBefore(old, m_graph.copyNode(old));
    Rewrite &rewrite = m_report.add({.kind = RewriteKind::Combined,
                                     .subject = old.name,
                                     .summary = "one " + op.name(),
                                     .reason = std::move(reason),
                                     .added = {node.id}});
    supersedeInputs(old, inputs);
    if (&node != &old) {
        rewrite.removed = {old.id};
        replaceWith(node.output());
    }
    for (const Value &input : inputs) {
        if (input && std::ranges::count(old.inputs, input) == 0)
            m_users[keyOf(input)].push_back(&node);
    }
    node.op = op;
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = std::move(attributes);
    m_node = &node;
    return true;
}

} // namespace switchyard
