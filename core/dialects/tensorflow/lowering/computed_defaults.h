#pragma once

#include "core/dialects/tensorflow/lowering/uses.h"
#include "core/ops/op.h"
#include "core/passes/boundary/interface.h"

#include <deque>
#include <ranges>
#include <set>

namespace switchyard::lowering {

/// The inputs whose default is not a constant, and the nodes that TensorFlow does not run when such an input is fed.
class ComputedDefaults {
public:
    ComputedDefaults(const Graph &graph, const Uses &uses)
    {
        for (const GraphInput &input : graph.inputs) {
            const Node &node = *input.node;
            const auto hasItsName = [&input](const std::string &output) { return spellSameTensor(output, input.name); };
            if (!node.inputs.empty() && !constantOf(*node.inputs[0].node)
                && std::ranges::none_of(graph.outputNames, hasItsName))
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

    /// Whether the input becomes one of an optional type. One that is also an output of the same name cannot.
    bool isOptional(const Node &input) const { return m_nodesOnlyFor.contains(&input); }
    /// The nodes of the root that nothing but this optional input's default needs, in order.
    const std::deque<const Node *> &nodesOnlyFor(const Node &input) const { return m_nodesOnlyFor.at(&input); }
    bool servesOnlyADefault(const Node &node) const { return m_inputServed.contains(&node); }

private:
    /// Null unless the use runs only for the default of an optional input.
    const Node *inputServedBy(const Use &use) const
    {
        const Node *user = use.node;
        for (const Region *region = use.region; region->owner; region = region->enclosing())
            user = region->owner;
        if (user && isOptional(*user))
            return user;
        const auto found = m_inputServed.find(user);
        return found == m_inputServed.end() ? nullptr : found->second;
    }

    std::unordered_map<const Node *, std::deque<const Node *>> m_nodesOnlyFor;
    std::unordered_map<const Node *, const Node *> m_inputServed;
};

} // namespace switchyard::lowering
