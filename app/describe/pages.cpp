#include "app/describe/describe.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

namespace switchyard::app {
namespace {

/// One command, or one group of options that several commands share.
struct Section {
    std::string title;
    std::string usage;
    std::string text;
    Options options;
    /// The titles of the groups that it also takes.
    std::vector<std::string> groups;
    std::string examples;
};

/// "-o, --output FILE"
std::string spelling(const Option &option)
{
    if (isPositional(option))
        return option.names + (isRepeatable(option) ? "..." : "");
    const std::string value = option.choices.empty() ? option.valueName : absl::StrJoin(option.choices, "|");
    return absl::StrReplaceAll(option.names, {{",", ", "}}) + (value.empty() ? "" : " " + value);
}

std::string usageOf(const std::string &name, const Options &options)
{
    std::string usage = "switchyard " + name;
    for (const Option &option : options) {
        if (isPositional(option))
            usage += option.required ? " " + spelling(option) : " [" + spelling(option) + "]";
        else if (option.required)
            usage += fmt::format(" {} {}", option.names.substr(0, option.names.find(',')), option.valueName);
    }
    return usage + (std::ranges::all_of(options, isPositional) ? "" : " [OPTIONS]");
}

void addToGroup(std::vector<Section> &groups, const Option &option)
{
    auto group = std::ranges::find(groups, option.group, &Section::title);
    if (group == groups.end())
        group = groups.insert(group, {.title = option.group});
    if (!std::ranges::count(group->options, option.names, &Option::names))
        group->options.push_back(option);
}

/// The commands, then the groups.
std::vector<Section> sectionsOf(const Commands &commands)
{
    constexpr std::string_view examplesHeading = "Examples:\n";
    std::vector<Section> sections;
    std::vector<Section> groups;
    for (const auto &command : commands) {
        const auto [name, summary, footer] = command->help();
        const size_t examples = std::min(footer.find(examplesHeading), footer.size());
        Section section = {.title = name,
                           .usage = usageOf(name, command->options()),
                           .text = summary + ".\n" + footer.substr(0, examples),
                           .examples = footer.substr(std::min(examples + examplesHeading.size(), footer.size()))};
        section.text.erase(section.text.find_last_not_of('\n') + 1);
        for (const Option &option : command->options()) {
            if (option.group == Option().group) {
                section.options.push_back(option);
                continue;
            }
            addToGroup(groups, option);
            if (!std::ranges::count(section.groups, option.group))
                section.groups.push_back(option.group);
        }
        sections.push_back(std::move(section));
    }
    sections.insert(sections.end(), groups.begin(), groups.end());
    return sections;
}

std::string roff(const std::string &text)
{
    return absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n.", "\n\\&."}});
}

std::string anchorOf(std::string title)
{
    for (char &letter : title)
        letter = letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
    return title;
}

} // namespace

std::string manPage(const Commands &commands, const std::string &version)
{
    const std::vector<Section> sections = sectionsOf(commands);
    std::string page = fmt::format(".TH SWITCHYARD 1 \"\" \"Switchyard {}\"\n.nh\n.ad l\n"
                                   ".SH NAME\nswitchyard, switchyard\\-gui \\- {}\n.SH SYNOPSIS\n.nf\n",
                                   version, roff(programSummary));
    for (const Section &section : sections)
        page += section.usage.empty() ? "" : roff(section.usage) + "\n";
    page += fmt::format(".fi\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n", roff(programFooter));
    for (const Section &section : sections) {
        page += section.usage.empty() ? fmt::format(".SS {}\n", section.title)
                                      : fmt::format(".SS {}\n{}\n", roff(section.usage), roff(section.text));
        for (const std::string &group : section.groups)
            page += fmt::format("See also \\fI{}\\fP.\n", group);
        for (const Option &option : section.options)
            page += fmt::format(".TP\n\\fB{}\\fP\n\\&{}\n", roff(spelling(option)), roff(option.help));
        if (!section.examples.empty())
            page += fmt::format(".PP\nExamples:\n.EX\n{}\n.EE\n", roff(section.examples));
    }
    return page
           + ".SH FILES\nUnder the installation's prefix, which is /usr for the packages:\n"
             ".TP\n.I share/doc/switchyard/README.md\nThe manual's first page.\n"
             ".TP\n.I share/switchyard/samples\nSmall models to try.\n";
}

std::string markdownPage(const Commands &commands)
{
    std::string page = fmt::format("<!-- Made from the definitions in app/ by: ./dev build commands_page -->\n\n"
                                   "# Commands\n\n`switchyard` needs no display and loads no Qt.\n{}\n",
                                   programFooter);
    for (const Section &section : sectionsOf(commands)) {
        page += fmt::format("\n## {}\n", section.title);
        if (!section.usage.empty())
            page += fmt::format("\n```text\n{}\n```\n\n{}\n", section.usage, section.text);
        for (const std::string &group : section.groups)
            page += fmt::format("See also [{}](#{}).\n", group, anchorOf(group));
        if (!section.options.empty())
            page += "\n| argument | meaning |\n| --- | --- |\n";
        for (const Option &option : section.options)
            page += fmt::format("| `{}` | {} |\n", absl::StrReplaceAll(spelling(option), {{"|", "\\|"}}),
                                absl::StrReplaceAll(option.help, {{"|", "\\|"}}));
    }
    return page;
}

} // namespace switchyard::app
