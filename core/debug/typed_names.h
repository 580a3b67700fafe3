#pragma once

// What a name means that is typed in a watch or a breakpoint.

#include "core/exec/control_map.h"

namespace switchyard {

/// What to call one of Machine::loopVariables() for people. ControlMap::variableName() is for scripts.
const std::string &shownVariableName(const ControlMap &map, Value variable);

/// The loop variables that have the name, shown or stable, or else the tensors.
Values valuesCalled(const ControlMap &map, std::string_view name);

/// The whole name of the node or the frame that is meant; `typed` if there is none. Throws Error if it ends several.
std::string fullNodeName(const ControlMap &map, const std::string &typed, bool wantsLoop);

} // namespace switchyard
