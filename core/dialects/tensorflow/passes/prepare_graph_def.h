#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Makes a converted graph one that stock TensorFlow runs from a GraphDef alone: GatherTree is lowered, variables
/// and tables initialise themselves, and the outputs wait for the root's effects. Throws Error if TensorFlow would
/// refuse it, or if it needs state that loading could not set up.
void prepareGraphDef(Graph &graph);

} // namespace switchyard
