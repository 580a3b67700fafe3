#pragma once

#include "app/command.h"

namespace switchyard::app {

using Commands = std::vector<std::unique_ptr<Command>>;

/// Runs the command that the words name, or `view` if they name none, and prints any error. Returns the exit status.
int runCommandLine(int argc, const char *const *argv, const Commands &commands);

} // namespace switchyard::app
