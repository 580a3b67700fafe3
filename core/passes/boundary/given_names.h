#pragma once

#include "core/passes/pass.h"

namespace switchyard {

// A workspace names the values of a loop or a conditional in the order that the file has them, before any is pruned.

/// Gives the names to the loops' parameters and the conditionals' results that the file itself has.
void nameGivenValues(Graph &before, const NameLists &names, Diagnostics &warnings);

/// The same for the loops, and for the conditionals, that structuring has made of Merges.
bool nameFormerLoopMerges(Graph &graph, PassContext &context);
bool nameFormerCondMerges(Graph &graph, PassContext &context);

} // namespace switchyard
