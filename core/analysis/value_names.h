#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// The value that this one only passes on, through Identity, Switch, Enter and LoopCond nodes.
Value sourceOf(Value value);

/// What to call a value in little room: the last part of its name, such as "add" or "split:1". It looks through
/// Identity nodes, and a loop variable is named after its first value if that is a graph input.
std::string shortName(Value value);

/// What traces and the debugger call each value that a loop carries: the user's name for it, or else its short name.
std::vector<std::string> loopVariableNames(const Node &loop);

/// A name less its scopes, and less what exporters add to every name.
std::string lastPartOf(std::string name);
/// Whether a framework, not a person, chose the name: "Merge_1", "while_placeholder_2".
bool isGenericName(std::string name);
/// Whether a name is that of the node's op, or of the function that makes it: "Tile_1", "zeros".
bool isNamedAfterOp(const std::string &name, const Node &node);

} // namespace switchyard
