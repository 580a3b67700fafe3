#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Rewrites what the context's runtime would refuse, as far as it can, and applies what its options assume. The graph
/// keeps its dialect, and a node that stays keeps its id.
///
/// Needs: a graph that was simplified. It may be run again on the same model once that is lowered.
bool fitToRuntime(Graph &graph, PassContext &context);

/// Adds a refusal for each node that the runtime would still refuse. It changes nothing.
bool refuseMisfits(Graph &graph, PassContext &context);

} // namespace switchyard
