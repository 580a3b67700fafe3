#include "app/command_line.h"

#include "app/command_context.h"
#include "app/messages.h"
#include "app/stop_signals.h"
#include "core/api/spellings.h"
#include "core/support/context.h"
#include "core/support/text.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <filesystem>

namespace switchyard::app {
namespace {

constexpr std::string_view defaultCommand = "view";

void addOption(CLI::App &parser, const Option &option)
{
    const bool isPositional = !option.names.starts_with('-');
    CLI::Option *added = std::visit(
        [&]<class T>(T *target) {
            if constexpr (std::is_same_v<T, bool>)
                return parser.add_flag(option.names, *target, option.help);
            else
                return parser.add_option(option.names, *target, option.help);
        },
        option.target);
    // Otherwise `--set a=1 MODEL` would take MODEL for a second pin.
    if (!isPositional)
        added->allow_extra_args(false)->group(option.group);
    std::string valueName = option.valueName;
    if (!option.choices.empty()) {
        added->check(CLI::IsMember(option.choices));
        valueName = CLI::detail::join(option.choices, "|");
    }
    added->required(option.required)->option_text(valueName.empty() ? " " : valueName);
}

/// Newer releases of CLI11 would run the lines of the examples together.
void keepFootersAsWritten(auto &formatter)
{
    if constexpr (requires { formatter.enable_footer_formatting(false); })
        formatter.enable_footer_formatting(false);
}

/// Puts `view` before words that start with no command.
void supplyDefaultCommand(std::vector<std::string> &words, const std::vector<std::string> &names)
{
    if (!words.empty()) {
        const std::string &first = words.front();
        if (first == "help")
            std::rotate(words.begin(), words.begin() + 1, words.end()), words.back() = "--help";
        if (first == "-h" || first == "--help" || first == "--version" || std::ranges::count(names, first))
            return;
        std::error_code ignored;
        const bool looksLikeCommand = first.find_first_of("./") == std::string::npos && !first.starts_with('-');
        if (looksLikeCommand && !std::filesystem::exists(first, ignored)) {
            const std::string nearest = nearestName(first, names);
            throw UsageError("'" + first + "' is neither a command nor a file.",
                             nearest.empty() ? "See switchyard --help." : "Did you mean '" + nearest + "'?");
        }
    }
    words.emplace(words.begin(), defaultCommand);
}

int parseAndRun(std::vector<std::string> words, const Commands &commands)
{
    CLI::App parser(programSummary, "switchyard");
    parser.set_version_flag("--version", programVersion(), "Print the version and exit");
    parser.require_subcommand(1);
    parser.get_formatter()->label("SUBCOMMAND", "COMMAND");
    keepFootersAsWritten(*parser.get_formatter());
    parser.footer(programFooter);
    std::vector<std::string> names;
    for (const auto &command : commands) {
        const CommandHelp help = command->help();
        CLI::App *added = parser.add_subcommand(help.name, help.summary)->group("Commands")->footer(help.footer);
        added->get_help_ptr()->group(Option().group);
        names.push_back(help.name);
    }
    supplyDefaultCommand(words, names);
    const std::string name = words.front();
    // Adding the options of every command would take a tenth of a small conversion's time.
    for (size_t index = 0; index < names.size(); ++index) {
        for (const Option &option :
             std::ranges::count(words, names[index]) > 0 ? commands[index]->options() : Options())
            addOption(*parser.get_subcommand(names[index]), option);
    }
    try {
        std::ranges::reverse(words);
        parser.parse(words);
    } catch (const CLI::Success &request) {
        return parser.exit(request);
    } catch (const CLI::ParseError &error) {
        throw UsageError(std::string(error.what()) + ".", "See switchyard " + name + " --help.");
    }
    const auto chosen = std::ranges::find(names, parser.get_subcommands().front()->get_name());
    return commands[chosen - names.begin()]->run();
}

} // namespace

std::string programVersion()
{
    return "switchyard " SWITCHYARD_VERSION;
}

int runCommandLine(int argc, const char *const *argv, const Commands &commands)
{
    // A limit on the size of files is then an error like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    handleStopSignals(dieOfSignal);
    commandContext().spelling = spellAsFlag;
    try {
        const int status = parseAndRun({argv + std::min(argc, 1), argv + argc}, commands);
        if (std::fflush(stdout) != 0 || std::ferror(stdout))
            throw Error("The results could not be written to standard output.", "Check where it leads.");
        return status;
    } catch (const UsageError &error) {
        printError(error.diagnostic());
        return WrongUsage;
    } catch (...) {
        printError(describeCurrentException());
    }
    return Failed;
}

} // namespace switchyard::app
