#include "core/analysis/effects.h"
#include "core/graph/graph_edit.h"
#include "core/ops/control_flow.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/text.h"

#include <map>
#include <ranges>

namespace switchyard {
namespace {

class Bypasser {
public:
    Bypasser(Graph &graph, bool handlesOnly)
        : m_graph(graph), m_handlesOnly(handlesOnly), m_effects(graph), m_edit(graph)
    {
    }

    bool run(PassReport &report)
    {
        const std::vector<Node *> nodes = nodesWithin(m_graph.root());
        // Inner loops first: a value that they leave alone may be left alone by the outer one too.
        for (Node *node : nodes | std::views::reverse) {
            const Role role = roleOf(*node);
            if (m_effects.isUnstructured(*node) || (!(role == Role::Loop) && !isConditional(role)))
                continue;
            if (const int count = (role == Role::Loop) ? bypassLoop(*node) : bypassBranches(*node))
                report.add({.kind = RewriteKind::Simplified,
                            .subject = node->name,
                            .summary = counted(count, "value") + " fewer",
                            .reason = (role == Role::Loop) ? "It carried values that no iteration changes."
                                                           : "It gave values that do not depend on its branch.",
                            .added = {node->id}});
        }
        return m_edit.commit();
    }

private:
    bool mayBypass(const Node &owner, int index) const
    {
        return !m_handlesOnly || isHandle(owner.outputs[index].dtype);
    }

    /// Skips the region's Identities. Their control edges can be ignored, since control results keep effects alive.
    Value sourceWithin(const Region &region, Value value)
    {
        for (value = m_edit.resolve(value); value.node->parent == &region && roleOf(*value.node) == Role::Identity
                                            && !isRef(value.node->inputs[value.index]);)
            value = m_edit.resolve(value.node->inputs[value.index]);
        return value;
    }

    /// Replaces an output with `value`. If the owner follows a use of state, a control edge keeps its users after it.
    void bypass(Node &owner, int index, Value value)
    {
        if (m_effects.follows(owner, Effects::UsesSharedState)) {
            value = m_edit.insertAfter(owner, makeIdentity(m_graph, owner.name + "/unchanged", value)).output();
            value.node->controlInputs = {&owner};
        }
        m_edit.replace(owner.output(index), value);
    }

    int bypassLoop(Node &loop)
    {
        const LoopForm form = loopForm(loop);
        int count = 0;
        for (int i = 0; i < form.carriedCount && !form.hasFixedLayout; ++i) {
            if (!mayBypass(loop, i))
                continue;
            const Value first = m_edit.resolve(loop.inputs[form.firstInput + i]);
            const Value next = sourceWithin(*form.body, form.body->results[form.firstResult + i]);
            if ((next != form.body->parameters[form.firstParameter + i]->output() && next != first) || isRef(first))
                continue;
            for (const Region *region : loop.regions)
                m_edit.replace(region->parameters[form.firstParameter + i]->output(), first);
            bypass(loop, i, first);
            ++count;
        }
        return count;
    }

    int bypassBranches(Node &conditional)
    {
        std::map<std::vector<uint64_t>, int> firstWithResults;
        int count = 0;
        for (int i = 0; i < conditional.outputCount(); ++i) {
            if (!mayBypass(conditional, i))
                continue;
            std::vector<uint64_t> keys;
            Value result;
            for (const Region *region : conditional.regions)
                keys.push_back(keyOf(result = sourceWithin(*region, region->results[i])));
            const bool allAlike = std::ranges::count(keys, keys[0]) == std::ssize(keys) && !isRef(result)
                                  && result.node->parent != conditional.regions.back();
            const auto [first, isNew] = firstWithResults.try_emplace(std::move(keys), i);
            if (allAlike)
                bypass(conditional, i, result);
            else if (!isNew)
                m_edit.replace(conditional.output(i), conditional.output(first->second));
            count += allAlike || !isNew;
        }
        return count;
    }

    Graph &m_graph;
    bool m_handlesOnly;
    const Effects m_effects;
    GraphEdit m_edit;
};

} // namespace

bool bypassUnchangedValues(Graph &graph, PassContext &context)
{
    return regionsWithin(graph.root()).size() > 1 && Bypasser(graph, !context.fold).run(context.report);
}

} // namespace switchyard
