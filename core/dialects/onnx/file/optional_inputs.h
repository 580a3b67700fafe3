#pragma once

#include "core/graph/graph.h"

// An input of the type optional(tensor) is a plain tensor in the graph, whose default is an empty Optional. So it can
// be fed as any other, or left out. Only OptionalHasElement and OptionalGetElement may read it, and they take either.

namespace switchyard {

bool isOptionalInput(const Node &node);

/// Gives that form to each of `inputs`, which were read as optionals, unless something else reads it.
void unwrapOptionalInputs(Graph &graph, std::vector<Node *> inputs);

} // namespace switchyard
