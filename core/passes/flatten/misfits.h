#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Takes back the refusals of nodes that the runtime objects to. Lowering may yet remove those, and what it leaves is
/// refused again. It changes nothing in the graph.
bool pardonMisfits(Graph &graph, PassContext &context);

} // namespace switchyard
