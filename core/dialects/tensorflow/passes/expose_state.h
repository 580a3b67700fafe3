#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// If the options ask for it, makes each variable that the graph writes an input NAME and an output NAME_next. In
/// between, its value is handed from each write to the next, through conditionals and around loops:
///
///     if loud:                    if loud:
///         count.assign_add(1)         count_next = count + 1
///                                 else:
///                                     count_next = count
///     y = count.read()            y = count_next
///
/// Needs:  a simplified graph whose ref variables have become resources.
/// Gives:  a simplified graph. An input's default is the variable's saved value, if it has one. A variable stays, with
///         a refusal, unless the graph's edges put each of its writes in order with all else that uses it.
/// Cost:   that of `simplify`, and for each use of a variable the nodes since its last write.
bool exposeState(Graph &graph, PassContext &context);

} // namespace switchyard
