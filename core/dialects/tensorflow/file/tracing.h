#pragma once

#include "core/graph/graph.h"

// Following values and effects through a graph as it was read, before its calls are inlined.

namespace switchyard {

/// The value that Identities and calls only pass on.
Value throughIdentities(Value value);

/// An element of a constant string tensor; nothing if the value is no such constant.
std::optional<std::string> constantString(Value value, int index = 0);

/// `starts` and all that they wait for, at any depth.
std::vector<Node *> nodesRunBy(const Graph &graph, const std::vector<Node *> &starts);

/// Whether the node is an op that is given a variable, a table or another resource.
bool takesResource(const Node *node);

} // namespace switchyard
