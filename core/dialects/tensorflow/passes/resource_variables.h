#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

namespace switchyard {

/// Turns each TensorFlow 1 variable that is written into a resource variable, since a function cannot take a ref.
/// One that an op with no resource twin writes stays as it is.
void refsToResources(Graph &graph, PassReport &report);

/// Makes each resource variable that has a saved value assign it on first use: a GraphDef has no checkpoint.
void initializeOnFirstUse(Graph &graph);

} // namespace switchyard
