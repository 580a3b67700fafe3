#pragma once

// Options may give a name by its ending. Each of these throws Error if an ending fits several names, and leaves a name
// that fits none to whoever uses it.

#include "core/graph/graph.h"
#include "core/pipeline/model_options.h"

namespace switchyard {

std::string fullNodeName(const Graph &graph, const std::string &typed);
std::string fullLoopName(const Graph &graph, const std::string &typed);
/// For the name of a node that has regions, alone or with a label, as in "cond:else".
std::string fullRegionName(const Graph &graph, const std::string &typed);

/// With the whole name of each loop and conditional that it assumes something of.
FitOptions withFullNames(FitOptions fit, const Graph &after);

/// Throws Error if an input is pinned both by its name and by an ending, since neither would be sure to win.
void requireEachInputOnce(const ModelOptions &options, const Graph &graph);

/// These two respell each key that is the ending of just one input's name, and throw nothing.
ModelOptions withFullInputNames(ModelOptions options, const Graph &before);
std::map<std::string, std::string> withFullInputNames(std::map<std::string, std::string> feed, const Graph &before);

} // namespace switchyard
