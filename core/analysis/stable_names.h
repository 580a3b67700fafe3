#pragma once

// The names that scripts and saved files hold: the keys of a trace, and the inputs of a region that is saved as a
// model. Every release must give the same ones, so better names belong in value_names.h, not here.

#include "core/graph/node.h"

namespace switchyard {

/// The last part of a value's name, such as "add" or "split:1". It looks through Identity nodes. A While's variable is
/// named after its first value, or else is "i" if it counts, or else has a number, as in "v5".
std::string stableName(Value value);

/// One for each value that a loop carries, all different: the name in the workspace's structure, or else as above.
std::vector<std::string> stableVariableNames(const Node &loop);

/// A pass calls this before it replaces a variable's first value with an equal one of another name.
void keepStableName(const Node &loop, int variable);

} // namespace switchyard
