#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"
#include "core/passes/flatten/fit_options.h"

#include <map>

namespace switchyard {

struct Runtime;

/// From a loop's or a conditional's name to names for its values.
using NameLists = std::map<std::string, std::vector<std::string>>;

/// What the passes of one conversion share.
struct PassContext {
    bool fold = true;
    /// Whether rewrites may rely on the graph's `dimensionBounds`.
    bool assumesBounds = false;
    /// Whether to check the graph and the report after each pass that changed something.
    bool verifiesPasses = false;
    /// The graph as the file has it, and what the user calls its values. Null if nothing is to be named.
    const Graph *before = nullptr;
    const NameLists *givenNames = nullptr;
    /// For the stages past `after`. Null before them.
    const Runtime *runtime = nullptr;
    /// A pass may strike out what it has applied, so that fitting the lowered graph does not look for it again.
    FitOptions fit;
    /// The most nodes that unrolling may add; 0 leaves its own limit.
    int64_t maxNodes = 0;

    PassReport report;
    /// Structuring left something, and has said why.
    bool hasExplainedLeftovers = false;
};

struct Pass {
    std::string_view name;
    /// Returns whether it changed the graph. Running it again at once must change nothing.
    bool (*run)(Graph &, PassContext &);
};

/// Both return whether any pass changed the graph, and throw Error or Cancelled.
bool runPasses(std::span<const Pass> passes, Graph &graph, PassContext &context);
/// Goes round the list until no pass has anything left to do.
bool repeatPasses(std::span<const Pass> passes, Graph &graph, PassContext &context);

} // namespace switchyard
