#include "app/command_line.h"

int main(int argc, char **argv)
{
    using namespace switchyard::app;
    return runCommandLine(argc, argv, allCommands());
}
