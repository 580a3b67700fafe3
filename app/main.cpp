#include "app/command_line.h"

int main(int argc, char **argv)
{
    using namespace switchyard::app;
    Commands commands;
    commands.push_back(makeViewCommand());
    commands.push_back(makeInfoCommand());
    commands.push_back(makeConvertCommand());
    commands.push_back(makeSvgCommand());
    commands.push_back(makeRunCommand());
    commands.push_back(makeTraceCommand());
    commands.push_back(makeVerifyCommand());
    commands.push_back(makeBeamsCommand());
    commands.push_back(makeOpsCommand());
    return runCommandLine(argc, argv, commands);
}
