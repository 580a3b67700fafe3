#pragma once

#include "core/dialects/tensorflow/lowering/uses.h"

#include <deque>

namespace switchyard::lowering {

/// The inputs whose default is not a constant, and the nodes that TensorFlow does not run when such an input is fed.
class ComputedDefaults {
public:
    ComputedDefaults(const Graph &graph, const Uses &uses);

    /// Whether the input becomes one of an optional type. One that is also an output of the same name cannot.
    bool isOptional(const Node &input) const { return m_nodesOnlyFor.contains(&input); }
    /// The nodes of the root that nothing but this optional input's default needs, in order.
    const std::deque<const Node *> &nodesOnlyFor(const Node &input) const { return m_nodesOnlyFor.at(&input); }
    bool servesOnlyADefault(const Node &node) const { return m_inputServed.contains(&node); }

private:
    const Node *inputServedBy(const Use &use) const;

    std::unordered_map<const Node *, std::deque<const Node *>> m_nodesOnlyFor;
    std::unordered_map<const Node *, const Node *> m_inputServed;
};

} // namespace switchyard::lowering
