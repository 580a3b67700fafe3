#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Gives each loop variable its shownNamesOf(), in `graph` and on what it stands for in `before`. Later stages inherit
/// them, so a variable has one name throughout.
///
/// Needs:  frames are While nodes, and nothing is folded yet, since folding loses the names of first values.
/// Gives:  names that differ within a loop. None that it chooses is another value's stable name, so old watches keep
///         their meaning. A variable whose variablePath() is a key of `given` has the user's name.
/// Cost:   linear in the graph, and bounded for each variable.
void nameLoopVariables(Graph &graph, Graph &before, const NameLists &given);

/// The loop's own parameter for a variable, given either of its parameters or its frame's Merge; null for another node.
const Node *loopVariableOf(const Node &node);

/// What the file calls a variable of any stage, and so a workspace too; "" if conversion made it.
std::string variablePath(const Node &variable, const Graph &before);

} // namespace switchyard
