#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// For a runtime without lists, restates each SequenceMap as a Loop over its sequences, which flattening can remove.
/// The node keeps its id.
bool sequenceMapsToLoops(Graph &graph, PassContext &context);

} // namespace switchyard
