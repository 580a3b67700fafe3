#include "app/command_line.h"

namespace switchyard::app {

Commands allCommands()
{
    Commands commands;
    commands.push_back(makeViewCommand());
    commands.push_back(makeInfoCommand());
    commands.push_back(makeCostsCommand());
    commands.push_back(makeConvertCommand());
    commands.push_back(makeSplitCommand());
    commands.push_back(makeSvgCommand());
    commands.push_back(makePrintCommand());
    commands.push_back(makeRunCommand());
    commands.push_back(makeTraceCommand());
    commands.push_back(makeVerifyCommand());
    commands.push_back(makeDiffCommand());
    commands.push_back(makeBeamsCommand());
    commands.push_back(makeOpsCommand());
    return commands;
}

} // namespace switchyard::app
