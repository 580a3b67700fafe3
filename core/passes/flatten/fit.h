#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Rewrites what the context's runtime would refuse, as far as it can, and applies what its options assume. The graph
/// keeps its dialect, and a node that stays keeps its id.
///
/// Needs: a graph that was simplified. Throws Error if the options name what it lacks.
bool fitToRuntime(Graph &graph, PassContext &context);

/// The same in two steps, for a graph that is lowered between them. The first refuses nothing, and leaves to lowering
/// the lists and shapes of loops that may stay.
bool fitBeforeLowering(Graph &graph, PassContext &context);
bool fitAfterLowering(Graph &graph, PassContext &context);

/// Adds a refusal for each node that the runtime would still refuse. It changes nothing.
bool refuseMisfits(Graph &graph, PassContext &context);

} // namespace switchyard
