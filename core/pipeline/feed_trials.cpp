#include "core/pipeline/feed_trials.h"

#include <set>

namespace switchyard {

namespace fs = std::filesystem;

std::vector<Feeds> trialsFromArguments(std::span<const std::string> arguments, const Feeds &base, const Graph &before)
{
    std::vector<Feeds> trials;
    Feeds common;
    for (const std::string &argument : arguments) {
        Feeds given = feedsFromArguments(std::span(&argument, 1), before);
        if (isFeedFile(argument))
            trials.push_back(std::move(given));
        else
            common = overlaid(std::move(common), std::move(given));
    }
    if (trials.empty())
        trials.emplace_back();
    for (Feeds &trial : trials)
        trial = overlaid(overlaid(base, std::move(trial)), common);
    return trials;
}

Paths feedFilesOf(std::span<const std::string> arguments)
{
    std::set<fs::path> files;
    for (const std::string &argument : arguments) {
        fs::path path = isFeedFile(argument) ? argument : argument.substr(argument.find('=') + 1);
        std::error_code ignored;
        if (!fs::exists(path, ignored)) // The input's name may hold an equals sign too.
            path = argument.substr(argument.rfind('=') + 1);
        if (fs::is_regular_file(path, ignored))
            files.insert(path);
        for (const fs::directory_entry &entry : fs::directory_iterator(path, ignored))
            files.insert(entry.path());
    }
    return {files.begin(), files.end()};
}

std::shared_ptr<const Conversion> withRanksOf(const std::vector<Feeds> &trials,
                                              std::shared_ptr<const Conversion> conversion)
{
    ModelOptions options = conversion->options;
    for (const GraphInput &input : conversion->before().inputs) {
        std::set<int> ranks;
        for (const Feeds &feeds : trials) {
            if (const auto fed = feeds.find(input.name); fed != feeds.end())
                ranks.insert(fed->second.rank());
        }
        if (ranks.size() == 1 && !input.pinned && !input.node->outputs[0].shape.hasRank())
            options.shapes[input.name] = Shape::ofRank(*ranks.begin());
    }
    return options == conversion->options ? conversion : convert(conversion->model, options);
}

} // namespace switchyard
