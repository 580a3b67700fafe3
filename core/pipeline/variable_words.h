#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// For each value that a loop carries, a word for what it is, from what feeds and uses it: "h", "finished", "ids_rows".
/// Several may get the same word. A stable name that the model's author chose is kept.
std::vector<std::string> wordsForVariables(const Graph &graph, const Node &loop,
                                           const std::vector<std::string> &stable);

/// For a loop's count of its iterations, or the slice of an input that it scans: "i", "x_t". It is "" for any other
/// parameter.
std::string wordForStep(const Node &parameter);

} // namespace switchyard
