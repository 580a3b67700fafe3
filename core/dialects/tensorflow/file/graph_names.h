#pragma once

#include "core/graph/graph.h"

#include <unordered_map>

namespace switchyard {

/// A node that is written only to give values the names that people know them by.
struct Alias {
    std::string name;
    Values values;
    /// The node that it follows, and whose users read it instead; null if it comes last.
    const Node *after = nullptr;
};

struct FunctionNames {
    std::string name;
    /// For the region's parameters, then for the values that its owner captures.
    std::vector<std::string> arguments;
    std::vector<std::string> results;
};

/// Valid names for all that a GraphDef holds, each unique in its function.
struct GraphNames {
    /// By id. A parameter has its argument's name.
    std::vector<std::string> nodes;
    std::unordered_map<const Region *, FunctionNames> functions;
    std::vector<Alias> aliases;
    /// For each of the graph's outputs, a name that spells its tensor.
    std::vector<std::string> outputs;
    /// For each input and output that cannot have its name.
    Diagnostics warnings;
};

class Captures;

GraphNames chooseNames(const Graph &graph, const Captures &captures);

} // namespace switchyard
