#pragma once

#include "core/ops/faults.h"

namespace switchyard {

/// Checks all that node.h promises: links, order, visibility, the layout of control flow, and that dtypes agree
/// across it. Throws Error, naming the first node at fault.
void checkWellFormed(const Graph &graph);

/// For a graph that was just read. Adds a fault for each conditional, loop or call that its regions do not fit, unless
/// the reader has found one there. One whose values differ even in number loses its definition.
void findControlFlowFaults(Graph &graph, Faults &faults);

} // namespace switchyard
