#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Checks all that node.h promises: links, order, visibility, the layout of control flow, and that dtypes agree
/// across it. Throws Error, naming the first node at fault.
void checkWellFormed(const Graph &graph);

} // namespace switchyard
