#include "app/describe/describe.h"
#include "core/support/atomic_file.h"

/// Writes each description into the current folder. Its one argument is the version.
int main(int argc, char **argv)
{
    using namespace switchyard;
    if (argc != 2)
        return app::WrongUsage;
    const app::Commands commands = app::allCommands();
    writeFileAtomically("switchyard.1", app::manPage(commands, argv[1]));
    writeFileAtomically("commands.md", app::markdownPage(commands));
    writeFileAtomically("switchyard.bash", app::bashCompletion(commands));
    writeFileAtomically("switchyard.zsh", app::zshCompletion(commands));
    writeFileAtomically("switchyard.fish", app::fishCompletion(commands));
}
