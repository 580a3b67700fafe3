#include "tests/support/case_runs.h"

#include "core/graph/walk.h"
#include "core/io/tensor_json.h"
#include "core/pipeline/feed_files.h"
#include "core/support/file_bytes.h"
#include "tests/support/paths.h"

#include <nlohmann/json.hpp>

#include <ranges>

namespace switchyard::test {

OpenCase openCase(const std::string &name, ModelOptions options)
{
    const std::filesystem::path folder = casePath(name);
    const auto spec = nlohmann::json::parse(FileBytes::open(folder / "case.json")->view());
    if (options.outputs.empty())
        options.outputs = spec.at("outputs").get<std::vector<std::string>>();
    const nlohmann::json pins = spec.value("set", nlohmann::json::object());
    for (const auto &pin : pins.items())
        options.pins[pin.key()] = Literal{pin.value().dump()};
    OpenCase opened = {convert(loadModel(folder / spec.at("model").get<std::string>()), options)};
    for (const nlohmann::json &run : spec.at("runs")) {
        opened.failingNodes.push_back(run.value("error", ""));
        const nlohmann::json &feed = run.at("feed");
        Feeds &feeds = opened.feeds.emplace_back();
        if (feed.is_string()) {
            feeds = readFeedFile(folder / feed.get<std::string>(), opened.conversion->before());
            continue;
        }
        for (const auto &item : feed.items())
            feeds[item.key()] = tensorFromJson(item.value());
    }
    return opened;
}

std::vector<std::string> casesIn(std::initializer_list<const char *> folders)
{
    std::vector<std::string> names;
    for (const std::string folder : folders) {
        for (const auto &entry : std::filesystem::directory_iterator(casePath(folder)))
            names.push_back(folder + "/" + entry.path().filename().string());
    }
    std::ranges::sort(names);
    return names;
}

Feeds feedsOf(const Graph &graph, std::string_view assignments)
{
    std::vector<std::string> arguments;
    for (const auto word : std::views::split(assignments, ' '))
        arguments.emplace_back(word.begin(), word.end());
    return feedsFromArguments(arguments, graph);
}

Node &nodeNamed(const Graph &graph, std::string_view name)
{
    for (Node *node : nodesWithin(graph.root())) {
        if (node->name == name)
            return *node;
    }
    throw std::logic_error("No node is named " + std::string(name));
}

} // namespace switchyard::test
