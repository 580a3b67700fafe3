#include "core/dialects/tensorflow/lowering/computed_defaults.h"

#include "core/ops/op.h"
#include "core/passes/boundary/interface.h"

#include <ranges>
#include <set>

namespace switchyard::lowering {
namespace {

bool isOutputOfSameName(const Graph &graph, const GraphInput &input)
{
    return std::ranges::any_of(graph.outputNames,
                               [&input](const std::string &name) { return spellSameTensor(name, input.name); });
}

} // namespace

ComputedDefaults::ComputedDefaults(const Graph &graph, const Uses &uses)
{
    for (const GraphInput &input : graph.inputs) {
        const Node &node = *input.node;
        if (!node.inputs.empty() && !constantOf(*node.inputs[0].node) && !isOutputOfSameName(graph, input))
            m_nodesOnlyFor.try_emplace(&node);
    }
    if (m_nodesOnlyFor.empty())
        return;
    // Backwards, so that all users of a node are settled before it.
    for (const Node *node : graph.root().nodes | std::views::reverse) {
        if (roleOf(*node) == Role::Input || std::ranges::count(graph.root().controlResults, node) > 0)
            continue;
        std::set<const Node *> served;
        for (int index = 0; index < node->outputCount(); ++index) {
            for (const Use &use : uses.of(node->output(index)))
                served.insert(inputServedBy(use));
        }
        if (const Node *input = served.size() == 1 ? *served.begin() : nullptr) {
            m_inputServed[node] = input;
            m_nodesOnlyFor[input].push_front(node);
        }
    }
}

/// Null unless the use runs only for the default of an optional input.
const Node *ComputedDefaults::inputServedBy(const Use &use) const
{
    const Node *user = use.node;
    for (const Region *region = use.region; region->owner; region = region->enclosing())
        user = region->owner;
    if (user && isOptional(*user))
        return user;
    const auto found = m_inputServed.find(user);
    return found == m_inputServed.end() ? nullptr : found->second;
}

} // namespace switchyard::lowering
