#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

namespace switchyard {

/// Restates GatherTree, which stock TensorFlow 2 lacks, as a While of standard ops.
///
/// Gives:  the same beams. A parent out of range fails in a GatherV2, with that op's message.
void lowerGatherTree(Graph &graph, PassReport &report);

} // namespace switchyard
