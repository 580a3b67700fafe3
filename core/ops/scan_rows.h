#pragma once

#include "core/graph/node.h"

// A Loop or a Scan of no trips has no row to take a shape from, so runtimes use the one that its body declares.
// That is no fact about the rows of other runs, so it is kept apart from the inferred types.

namespace switchyard {

/// `output` is one that stacks a row from each trip. The shape stays with it while other outputs come and go.
void declareRowShape(Node &loop, int output, const Shape &shape);

/// What inference knows of the rows, completed by what was declared.
ValueType emptyRowType(const Node &loop, int output);

} // namespace switchyard
