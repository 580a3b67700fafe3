#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// The value that this one only passes on, through Identity, Switch, Enter and LoopCond nodes.
Value sourceOf(Value value);

/// What to call a value in little room: a loop variable's shown name, or else its stableName().
std::string shortName(Value value);

/// What a loop's parameter, or a frame's Merge, is called for people. The first name is shown. If the user chose it,
/// the one that it replaced follows, and can still be typed. Empty for any other value.
std::span<const std::string> shownNamesOf(Value variable);
void setShownNames(Node &variable, std::vector<std::string> names);

/// A name less its scopes, and less what exporters add to every name.
std::string lastPartOf(std::string name);
/// Whether a framework, not a person, chose the name: "Merge_1", "while_placeholder_2".
bool isGenericName(std::string name);
/// Whether a name is that of the node's op, or of the function that makes it: "Tile_1", "zeros".
bool isNamedAfterOp(const std::string &name, const Node &node);

} // namespace switchyard
