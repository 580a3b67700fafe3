#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Takes the graph's ends, less what saves, initialises, summarises or trains, and less the loose ends of conds and
/// loops. Of a graph that trains, it takes the predictions. Needs types. Throws Error if there are none.
void chooseEndsAsOutputs(Graph &graph);

/// Turns each variable that has a saved value and is only read into a constant.
bool freezeVariables(Graph &graph, PassContext &context);

/// Turns each TensorFlow 1 variable that is written into a resource variable, since a function cannot take a ref.
/// A variable stays as it is if an op that has no resource form writes it.
bool refsToResources(Graph &graph, PassContext &context);

/// Makes each resource variable that has a saved value assign it on first use: a GraphDef has no checkpoint.
void initializeOnFirstUse(Graph &graph);

/// Makes each table that has saved entries take them before its first use: a GraphDef has no init op. A mutable
/// table takes them once in a session, so it keeps what later runs insert or remove.
void fillTablesOnFirstUse(Graph &graph);

/// Restates GatherTree, which stock TensorFlow 2 lacks, as a While of standard ops.
///
/// Gives:  the same beams. A parent out of range fails in a GatherV2, with that op's message.
bool lowerGatherTree(Graph &graph, PassContext &context);

} // namespace switchyard
