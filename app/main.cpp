#include "app/command_line.h"

int main(int argc, char **argv)
{
    using namespace switchyard::app;
    Commands commands;
    commands.push_back(makeInfoCommand());
    commands.push_back(makeConvertCommand());
    return runCommandLine(argc, argv, commands);
}
