#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

#include <stop_token>

namespace switchyard {

/// Replaces each frame of Enter, Merge, Switch, NextIteration and Exit nodes with a While, innermost first.
///
/// Gives:  the While's outputs have the Exits' names. A frame that is no while loop stays, as do those around it,
///         with a diagnostic.
/// Cost:   near linear in the edges. Polls `stop` once per frame.
void framesToWhile(Graph &graph, PassReport &report, const std::stop_token &stop = {});

/// Replaces each group of Switch and Merge nodes on one predicate with an If or a Case.
///
/// Needs:  loops are While nodes already; a frame that is left is kept whole, with the cond around it.
/// Gives:  the outputs have the Merges' names. A Merge that is no choice between branches stays, as does the cond
///         around it, with a diagnostic.
/// Cost:   near linear in the edges. Polls `stop` once per If.
void switchMergeToIf(Graph &graph, PassReport &report, const std::stop_token &stop = {});

} // namespace switchyard
