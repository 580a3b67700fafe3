#pragma once

#include "core/graph/node.h"

namespace switchyard::diagram {

/// The value that this one only passes on, through Identity, Switch, Enter and LoopCond nodes.
Value sourceOf(Value value);

/// What to call a value in little room: the last part of its name, such as "add" or "split:1". It looks through
/// Identity nodes, and a loop variable is named after its first value if that is a graph input.
std::string shortName(Value value);

/// The value as an expression over inputs, loop variables and constants, such as "n % 2 == 0". Where all of it would
/// take more than `mostCharacters`, the deeper parts are given by name; at worst the result is shortName().
std::string spell(Value value, size_t mostCharacters = 32);

/// The predicate of an If, the index of a Case, the condition of a While; "" for any other node.
std::string spellPredicate(const Node &node, size_t mostCharacters = 32);

} // namespace switchyard::diagram
