#pragma once

// What a name means that is typed in a watch or a breakpoint.

#include "core/exec/control_map.h"

namespace switchyard {

/// What to call one of Machine::loopVariables() for people. ControlMap::variableName() is for scripts.
const std::string &shownVariableName(const ControlMap &map, Value variable);

/// The loop variables that have the name, shown or stable, or else the tensors.
Values valuesCalled(const ControlMap &map, std::string_view name);

/// Throws Error if they have several names.
Values valuesEndingIn(const ControlMap &map, std::string_view ending);

/// What holds these values of `before` in the map's stage, though it was renamed or merged. Empty if they have gone.
Values heirsOf(const ControlMap &map, const Values &inFile);

/// Whether a breakpoint on this name is on the node.
bool isNamed(const Node &node, const std::string &name, const ControlMap &map);

/// What the stage calls the node that has this whole name there or in the file; the same name if the node has gone.
/// Nothing if neither has such a node.
std::optional<std::string> presentNodeName(const ControlMap &map, const std::string &name);

/// The whole name of the node or the frame that is meant; `typed` if there is none. Throws Error if it ends several.
std::string fullNodeName(const ControlMap &map, const std::string &typed, bool wantsLoop);

} // namespace switchyard
