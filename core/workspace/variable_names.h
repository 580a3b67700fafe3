#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// From the Merge or the parameter that a loop variable starts as, to what the user calls it.
using VariableNames = std::map<NodeId, std::string>;

/// Matches each loop's list of names with its variables as the file has them, before any is pruned.
VariableNames findVariableNames(const Graph &before, const std::map<std::string, std::vector<std::string>> &byLoop,
                                Diagnostics &warnings);

/// Gives the names to the outputs of the loops' parameters.
void nameVariables(Graph &graph, const VariableNames &names);

/// Gives each conditional's list of names to its results, in the order that `before` has them. `graph` is `before`
/// itself, or the stage in which its Merges have just become results.
void nameResults(Graph &graph, const Graph &before, const std::map<std::string, std::vector<std::string>> &byNode);

} // namespace switchyard
