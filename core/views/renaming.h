#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

/// The loop variables that can be renamed at a node: the one that it is, or all of them if it is a loop.
std::vector<const Node *> variablesToRename(const Node &node, const Conversion &conversion);

/// Throws Error unless a watch could spell the name, and nothing else that the variable's loop can see has it.
void requireFreeName(const Graph &graph, const Node &variable, const std::string &name);

/// Gives the variable that variablePath() calls `path` a name, or with "" its usual one again.
void renameVariable(ModelOptions &options, const std::string &path, const std::string &name);

/// If so, a run of one is a run of the other.
bool differInNamesOnly(const Conversion &first, const Conversion &second);

} // namespace switchyard
