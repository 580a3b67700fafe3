#pragma once

#include "core/graph/walk.h"

namespace switchyard::lowering {

/// One place where a value is read.
struct Use {
    /// Null if the value is a result of `region`.
    const Node *node;
    const Region *region;
    /// Among the node's inputs or the region's results.
    int index;
};

class Uses {
public:
    explicit Uses(const Graph &graph)
    {
        for (const Region *region : regionsWithin(graph.root())) {
            for (const Node *node : region->nodes) {
                for (int index = 0; index < std::ssize(node->inputs); ++index) {
                    if (node->inputs[index])
                        m_uses[keyOf(node->inputs[index])].push_back({node, region, index});
                }
            }
            for (int index = 0; const Value &result : region->results)
                m_uses[keyOf(result)].push_back({nullptr, region, index++});
        }
    }

    std::span<const Use> of(Value value) const
    {
        const auto found = m_uses.find(keyOf(value));
        return found == m_uses.end() ? std::span<const Use>() : found->second;
    }

private:
    std::unordered_map<uint64_t, SmallVector<Use, 1>> m_uses;
};

/// Whether an error of 1e-7 in a value between 0 and 1 could show, because something after it may magnify or rank
/// small numbers. False only if every use is known to be harmless, as an output, a layer or a gate is.
bool needsSmallDigits(Value value, const Uses &uses);

} // namespace switchyard::lowering
