#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Moves a loop that lies in branches to the root. Each If around it is cut in two, and a run that takes the other
/// branch hands the loop values that mean nothing:
///
///     if p:                        if p:  a, reached = f(x), True
///         a = f(x)                 else:  a, reached = zeros, False
///         b = loop(a)      ->      b = loop(a)
///         y = g(a, b)              if p:  y = g(a, b)
///     else:                        else:  y = x
///         y = x
///
/// Returns `reached`, or null for a loop that was at the root. The caller must see that the loop makes no trip unless
/// that is true. Needs a graph with no control edges.
Value hoistOutOfBranches(Graph &graph, Node &loop);

} // namespace switchyard
