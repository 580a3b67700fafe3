#pragma once

#include "app/command.h"

namespace switchyard::app {

using Commands = std::vector<std::unique_ptr<Command>>;

/// "switchyard 1.0.0".
std::string programVersion();

inline constexpr const char *programSummary = "See, convert and debug control flow in machine-learning graphs.";
inline constexpr const char *programFooter =
    "With no command, opens the window. Each command has its own --help.\n"
    "Exit status: 0 done; 1 the model, a feed or a run is at fault; 2 wrong usage.";

/// Those of `switchyard`, in the order that its help lists them.
Commands allCommands();

/// Runs the command that the words name, or `view` if they name none, and prints any error. Returns the exit status.
int runCommandLine(int argc, const char *const *argv, const Commands &commands);

} // namespace switchyard::app
