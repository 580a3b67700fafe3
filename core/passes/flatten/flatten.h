#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Throws Error if the options name a loop, a conditional or a branch that the graph lacks.
void checkAssumedNames(const Graph &graph, const FitOptions &options);

struct Flattened {
    bool hasChanged = false;
    std::vector<Refusal> refusals;
};

/// Removes the loops, conditionals and lists that `runtime` would refuse, and those that the context's options assume
/// something of. It folds as it goes, whatever the context says.
///
/// Needs:  a graph that was simplified.
/// Gives:  the same values in any run in which `assumptionsOutput` is true or absent. What stays keeps its id, and is
///         returned with the reason.
/// Cost:   a few times that of `simplify` on the result, for each level of nested loops.
Flattened flatten(Graph &graph, PassContext &context, const Runtime &runtime);

} // namespace switchyard
