#include "core/formats/feeds.h"

#include "core/formats/fit_feeds.h"
#include "core/formats/npy.h"
#include "core/formats/tensor_json.h"
#include "core/formats/text_file.h"
#include "core/support/file_bytes.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

std::string_view withoutFirstIndex(std::string_view name)
{
    return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// Adds `make(type)` for the input that `name` means.
template <class Make>
void addFeed(Feeds &feeds, const Graph &graph, const std::string &name, Make make)
{
    const GraphInput *input = inputNamed(graph, name);
    if (!input) {
        std::vector<std::string> names;
        for (const GraphInput &known : graph.inputs)
            names.push_back(known.name);
        const std::string nearest = nearestName(name, names);
        throw Error(fmt::format("The model has no input '{}'.", name),
                    !nearest.empty() ? fmt::format("Did you mean '{}'?", nearest)
                    : names.empty()  ? "Use --inputs to make one."
                                     : fmt::format("Its inputs are {}.", quotedList(names, 12)));
    }
    try {
        feeds[input->name] = make(input->node->outputs[0]);
    } catch (const Error &error) {
        throw error.atNode(input->name);
    }
}

void addTensor(Feeds &feeds, const Graph &graph, const std::string &name, const Tensor &tensor)
{
    addFeed(feeds, graph, name, [&tensor](const ValueType &type) { return fitTensor(tensor, type); });
}

Feeds parseJsonFeeds(std::string_view bytes, const Graph &graph)
{
    const auto json = parseJsonFile<nlohmann::json>(bytes);
    if (!json.is_object())
        throw Error("This JSON is not an object.", R"(A feed is an .npz file, or JSON like {"x": [1, 2]}.)");
    Feeds feeds;
    for (const auto &item : json.items())
        addFeed(feeds, graph, item.key(),
                [&item](const ValueType &type) { return tensorFromJson(item.value(), type); });
    return feeds;
}

Feeds parseFeedFile(std::string_view bytes, const std::string &stem, const Graph &graph)
{
    Feeds feeds;
    if (isNpz(bytes)) {
        for (const auto &[name, tensor] : parseNpz(bytes))
            addTensor(feeds, graph, name, tensor);
    } else if (!isNpy(bytes)) {
        return parseJsonFeeds(bytes, graph);
    } else if (graph.inputs.size() == 1 || inputNamed(graph, stem)) {
        addTensor(feeds, graph, graph.inputs.size() == 1 ? graph.inputs[0].name : stem, parseNpy(bytes));
    } else {
        throw Error("An .npy file does not say which input it is for.", "Give it as NAME=FILE.npy.");
    }
    return feeds;
}

} // namespace

Tensor parseFeedValue(const std::string &text, const ValueType &type)
{
    if (!hasEnding(text, ".npy"))
        return parseTensorText(text, type);
    try {
        return fitTensor(parseNpy(FileBytes::open(text)->view()), type);
    } catch (const Error &error) {
        throw error.inFile(text);
    }
}

const GraphInput *inputNamed(const Graph &graph, std::string_view name)
{
    const auto find = [&graph](auto matches) {
        const auto found = std::ranges::find_if(graph.inputs, matches);
        return found == graph.inputs.end() ? nullptr : &*found;
    };
    if (const GraphInput *exact = find([name](const GraphInput &input) { return input.name == name; }))
        return exact;
    const std::string_view bare = withoutFirstIndex(name);
    if (const GraphInput *near =
            find([bare](const GraphInput &input) { return withoutFirstIndex(input.name) == bare; }))
        return near;
    return find([bare](const GraphInput &input) { return input.node->name == bare; });
}

Feeds readFeedFile(const std::filesystem::path &path, const Graph &graph)
{
    try {
        return parseFeedFile(FileBytes::open(path)->view(), path.stem().string(), graph);
    } catch (const Error &error) {
        throw error.inFile(path.string());
    }
}

Feeds fitFeeds(const Feeds &given, const Graph &graph)
{
    Feeds feeds;
    for (const auto &[name, tensor] : given)
        addTensor(feeds, graph, name, tensor);
    return feeds;
}

Feeds parseFeeds(const std::map<std::string, std::string> &texts, const Graph &graph)
{
    Feeds feeds;
    for (const auto &entry : texts)
        addFeed(feeds, graph, entry.first,
                [&entry](const ValueType &type) { return parseFeedValue(entry.second, type); });
    return feeds;
}

Feeds feedsFromArguments(std::span<const std::string> arguments, const Graph &graph)
{
    Feeds feeds;
    for (const std::string &argument : arguments) {
        const size_t equals = argument.find('=');
        feeds = overlaid(std::move(feeds),
                         isFeedFile(argument)
                             ? readFeedFile(argument, graph)
                             : parseFeeds({{argument.substr(0, equals), argument.substr(equals + 1)}}, graph));
    }
    return feeds;
}

bool isFeedFile(const std::string &argument)
{
    std::error_code ignored;
    return argument.find('=') == std::string::npos || std::filesystem::exists(argument, ignored);
}

Feeds overlaid(Feeds base, Feeds given)
{
    given.merge(base);
    return given;
}

} // namespace switchyard
