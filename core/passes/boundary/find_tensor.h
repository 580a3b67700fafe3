#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// True of "x" and "x:0".
bool spellSameTensor(const std::string &a, const std::string &b);

/// A list of names that was split at its commas, with each name of the graph that holds some put together again.
std::vector<std::string> rejoinedAtCommas(const Graph &graph, const std::vector<std::string> &parts);

// Both of these throw an Error that suggests the nearest name.

/// The value that a user's name means, at any depth. That is an output's key, a tensor such as "add" or "split:1", or
/// the first result of a loop or a cond that is still made of Switches.
///
/// A tensor inside a region may have the names of the nodes around it in front, as inlining gives it:
/// "call/dense/Relu". It needs them only if its own name is ambiguous.
Value findTensor(const Graph &graph, const std::string &name);

GraphInput &findInput(Graph &graph, const std::string &name);

} // namespace switchyard
