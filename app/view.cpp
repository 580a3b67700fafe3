#include "app/view_arguments.h"
#include "core/batch/find_models.h"
#include "core/pipeline/input_guard.h"

#include <cstring>
#include <unistd.h>

namespace switchyard::app {
namespace {

/// Spells an option that was given as words of a command line again.
void appendWords(const Option &option, std::vector<std::string> &words)
{
    const auto append = [&](const std::string &value) {
        if (option.names.starts_with('-'))
            words.insert(words.end(), {option.names.substr(option.names.rfind("--")), value});
        else
            words.push_back(value.starts_with('-') ? "./" + value : value);
    };
    if (const auto *flag = std::get_if<bool *>(&option.target); flag && **flag)
        words.push_back(option.names);
    else if (const auto *text = std::get_if<std::string *>(&option.target); text && !(*text)->empty())
        append(**text);
    else if (const auto *number = std::get_if<int64_t *>(&option.target); number && **number != 0)
        append(std::to_string(**number));
    else if (const auto *list = std::get_if<std::vector<std::string> *>(&option.target))
        std::ranges::for_each(**list, append);
}

/// Hands over to switchyard-gui, so that this program loads no Qt.
class ViewCommand : public ViewArguments {
public:
    ExitStatus run() override
    {
        requireNoInputAt(m_screenshot, {m_model, graphFileOf(m_model)});
        requireNoInputAt(m_screenshot, {m_feeds.begin(), m_feeds.end()});
        std::error_code ignored;
        const std::filesystem::path program =
            std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("switchyard-gui");
        std::vector<std::string> words{program, "view"};
        for (const Option &option : options())
            appendWords(option, words);

        std::vector<char *> arguments;
        for (std::string &word : words)
            arguments.push_back(word.data());
        arguments.push_back(nullptr);
        execvp(program.c_str(), arguments.data());
        if (errno == ENOENT) // The wheel has no window, but one may be installed elsewhere.
            execvp(program.filename().c_str(), arguments.data());
        throw Error({.file = program,
                     .cause = std::string("The window's program cannot be started: ") + std::strerror(errno) + ".",
                     .remedy = "Install the package switchyard-gui, or in a checkout run './dev build'. "
                               "'switchyard svg' draws a picture without it."});
    }
};

} // namespace

std::unique_ptr<Command> makeViewCommand()
{
    return std::make_unique<ViewCommand>();
}

} // namespace switchyard::app
