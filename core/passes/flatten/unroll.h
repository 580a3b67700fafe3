#pragma once

#include "core/passes/flatten/flattening.h"

namespace switchyard {

enum class Unrolling {
    /// Only loops that are known to end within some number of trips.
    Known,
    /// Also those for which that rests on the user's bounds. The result then checks them.
    Assumed,
};

/// Replaces the outermost loops that must go with a copy of their body for each trip. Loops inside them are left for
/// the next round, by when folding may have found their counts.
///
/// A trip that may not happen is a conditional, with all later trips inside it. So each copy sees its counters and
/// shapes as constants:
///
///     while go(v): v = f(v)      becomes      if go(v0):
///                                                 v1 = f(v0)
///                                                 if go(v1): v2 = f(v1); assume(not go(v2)); v = v2
///                                                 else: v = v1
///                                             else: v = v0
///
/// Gives:  such conditionals, and lists for the rows of such loops, which makeSelects() must remove. Copies share the
///         loop's constants.
/// Cost:   linear in the copies, which are counted before any is made.
bool unrollLoops(Graph &graph, PassContext &context, Flattening &flattening, Unrolling unrolling);

} // namespace switchyard
