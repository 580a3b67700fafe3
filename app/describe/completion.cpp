#include "app/describe/describe.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace switchyard::app {
namespace {

/// A command's options that have a dash.
Options flagsOf(Command &command)
{
    Options flags = command.options();
    std::erase_if(flags, isPositional);
    flags.push_back({.names = "--help", .target = static_cast<bool *>(nullptr), .help = "Explain this command"});
    return flags;
}

std::vector<std::string> spellingsOf(const Option &option)
{
    return absl::StrSplit(option.names, ',');
}

bool takesPath(const Option &option)
{
    return option.valueName.starts_with("FILE") || option.valueName == "PATH" || option.valueName == "FOLDER";
}

/// In single quotes, as all three shells read them.
std::string shellQuoted(const std::string &text)
{
    return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

std::string zshSpecification(const Option &option, const std::string &spelling)
{
    const std::string help = absl::StrReplaceAll(option.help, {{"[", "\\["}, {"]", "\\]"}});
    const std::string action = !option.choices.empty() ? "(" + absl::StrJoin(option.choices, " ") + ")"
                               : takesPath(option)     ? "_files"
                                                       : " ";
    return shellQuoted(fmt::format("{}{}[{}]{}", isRepeatable(option) ? "*" : "", spelling, help,
                                   takesValue(option) ? ":value:" + action : ""));
}

} // namespace

std::string bashCompletion(const Commands &commands)
{
    std::string names;
    std::string valueCases;
    std::string flagCases;
    for (const auto &command : commands) {
        const std::string name = command->help().name;
        names += name + " ";
        std::vector<std::string> flags;
        for (const Option &option : flagsOf(*command)) {
            for (const std::string &spelling : spellingsOf(option)) {
                flags.push_back(spelling);
                if (takesValue(option) && !takesPath(option))
                    valueCases +=
                        fmt::format("    '{} {}') words='{}' ;;\n", name, spelling, absl::StrJoin(option.choices, " "));
            }
        }
        flagCases += fmt::format("        '{} -'*) words='{}' ;;\n", name, absl::StrJoin(flags, " "));
    }
    return fmt::format(R"(_switchyard() {{
    local current=$2 previous=$3 command=${{COMP_WORDS[1]}} words=
    [[ ' {0}' == *" $command "* ]] || command=view
    case "$command $previous" in
{1}    *)
        case "$command $current" in
{2}        *) compopt -o default 2>/dev/null ;;
        esac
        ;;
    esac
    ((COMP_CWORD > 1)) || words+=' {0}--version'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _switchyard switchyard
)",
                       names, valueCases, flagCases);
}

std::string zshCompletion(const Commands &commands)
{
    std::string names;
    std::string cases;
    for (const auto &command : commands) {
        const CommandHelp help = command->help();
        names += fmt::format("    {}\n", shellQuoted(help.name + ":" + help.summary));
        cases += help.name + ")\n    _arguments \\\n";
        for (const Option &option : flagsOf(*command)) {
            for (const std::string &spelling : spellingsOf(option))
                cases += fmt::format("        {} \\\n", zshSpecification(option, spelling));
        }
        cases += "        '*:file:_files'\n    ;;\n";
    }
    return fmt::format(R"(#compdef switchyard
local -a names=(
{}    )
if ((CURRENT == 2)); then
    _describe command names || _files
    return
fi
local name=$words[2]
[[ -n ${{(M)names:#$name:*}} ]] || name=view
shift words
((CURRENT--))
case $name in
{}esac
)",
                       names, cases);
}

std::string fishCompletion(const Commands &commands)
{
    std::string script;
    for (const auto &command : commands) {
        const CommandHelp help = command->help();
        script += fmt::format("complete -c switchyard -n __fish_use_subcommand -a {} -d {}\n", help.name,
                              shellQuoted(help.summary));
        for (const Option &option : flagsOf(*command)) {
            script += fmt::format("complete -c switchyard -n '__fish_seen_subcommand_from {}'", help.name);
            for (const std::string &spelling : spellingsOf(option))
                script += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
            if (takesValue(option))
                script += takesPath(option) ? " -r" : " -x -a " + shellQuoted(absl::StrJoin(option.choices, " "));
            script += " -d " + shellQuoted(option.help) + "\n";
        }
    }
    return script;
}

} // namespace switchyard::app
