#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// One variable, and all that is done with it.
struct VariableUses {
    /// The nodes that name it: several if they share a name.
    std::vector<Node *> nodes;
    /// The values that are its handle or its ref: those nodes' outputs, and what only passes them on.
    Values aliases;
    /// The nodes that take one of the aliases, in program order.
    std::vector<Node *> users;
    /// Whether a user may write it, or it goes where we cannot follow.
    bool mayChange = false;

    /// From the checkpoint; null if there is none.
    const Tensor *savedValue() const;
};

/// In program order.
std::vector<VariableUses> findVariableUses(const Graph &graph);

/// Whether the node takes a TensorFlow 1 variable itself at this input, and so may write it.
bool takesRef(const Node &node, int input);

} // namespace switchyard
