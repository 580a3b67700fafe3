#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Moves the work of a While's condition, which can give nothing but its answer, to where it can give more:
///
///     while test(x):      becomes      goes_on = test(x)
///         x = body(x)                  while goes_on:
///                                          x = body(x)
///                                          goes_on = test(x)
///
/// Gives:  each test as a call, which runs after all that came before it.
void rotateLoop(Graph &graph, Node &loop, PassReport &report);

} // namespace switchyard
