#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// True of "x" and "x:0".
bool spellSameTensor(const std::string &a, const std::string &b);

/// A list of typed names, as findTensor() takes them. The list was split at its commas, so each name of the graph that
/// holds some is put together again. An ending of just one name becomes that name. Throws Error if it ends several.
std::vector<std::string> fullTensorNames(const Graph &graph, const std::vector<std::string> &parts);

/// The values whose names end so, which all have one name, since functions may reuse it. Throws Error otherwise.
Values valuesEndingIn(std::span<Node *const> nodes, const std::string &ending);

/// The input of that name, or else the one whose name ends so; null if there is none. Throws Error if there are
/// several.
const GraphInput *inputMeant(const Graph &graph, const std::string &typed);

// Both of these throw an Error that suggests the nearest name.

/// The value that a user's name means, at any depth. That is an output's key, a tensor such as "add" or "split:1", or
/// the first result of a loop or a cond that is still made of Switches.
///
/// A tensor inside a region may have the names of the nodes around it in front, as inlining gives it:
/// "call/dense/Relu". It needs them only if its own name is ambiguous.
Value findTensor(const Graph &graph, const std::string &name);

/// As inputMeant().
GraphInput &findInput(Graph &graph, const std::string &name);

} // namespace switchyard
