#pragma once

#include "core/graph/graph.h"

#include <map>

namespace switchyard {

/// From the Merge or the parameter that a loop variable starts as, to what the user calls it.
using VariableNames = std::map<NodeId, std::string>;

/// From a loop's or a conditional's name to names for its values.
using NameLists = std::map<std::string, std::vector<std::string>>;

/// Matches each loop's list of names with its variables as the file has them, before any is pruned.
VariableNames findVariableNames(const Graph &before, const NameLists &byLoop, Diagnostics &warnings);

/// Gives the names to the outputs of the loops' parameters.
void nameVariables(Graph &graph, const VariableNames &names);

/// Gives each conditional's list of names to its results.
void nameResults(Graph &graph, const NameLists &byNode);

/// The same for the conditionals that were Switches and Merges in `before`, whose Merges give the order.
void nameFormerMerges(Graph &structured, const Graph &before, const NameLists &byNode);

} // namespace switchyard
