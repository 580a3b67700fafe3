#include "core/pipeline/feed_files.h"

#include "core/dialects/onnx/file/test_data_set.h"
#include "core/graph/input_index.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/pipeline/foreign_feed.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"
#include "core/support/folders.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

/// Adds `make(type)` for the input that `name` means.
template <class Make>
void addFeed(Feeds &feeds, const Graph &graph, const InputIndex &inputs, const std::string &name, Make make)
{
    const GraphInput *input = inputs.meantBy(name);
    input = input ? input : inputMeant(graph, name);
    if (!input) {
        const std::vector<std::string> names = transformed(graph.inputs, &GraphInput::name);
        const std::string nearest = nearestName(name, names);
        throw Error(fmt::format("The model has no input '{}'.", name),
                    !nearest.empty() ? fmt::format("Did you mean '{}'?", nearest)
                    : names.empty()  ? Remedy("Use {} to make one.", Setting::Inputs)
                                     : fmt::format("Its inputs are {}.", quotedList(names, 12)));
    }
    feeds[input->name] = namingNode(input->name, [&] { return make(input->node->outputs[0]); });
}

void addTensor(Feeds &feeds, const Graph &graph, const InputIndex &inputs, const std::string &name,
               const Tensor &tensor)
{
    addFeed(feeds, graph, inputs, name, [&tensor](const ValueType &type) { return fitTensor(tensor, type); });
}

/// ONNX's test data numbers only the inputs that have no default, unless it has more files than those.
std::vector<std::string> numberedInputs(const Graph &graph, size_t fileCount)
{
    const auto hasNoDefault = [](const GraphInput &input) { return input.node->inputs.empty(); };
    const bool countsAll = std::cmp_greater(fileCount, std::ranges::count_if(graph.inputs, hasNoDefault));
    std::vector<std::string> names;
    for (const GraphInput &input : graph.inputs) {
        if (countsAll || hasNoDefault(input))
            names.push_back(input.name);
    }
    return names;
}

Feeds readTestDataFeeds(const fs::path &path, const Graph &graph)
{
    const std::vector<fs::path> files = testDataAt(path, "input");
    const InputIndex inputs(graph);
    Feeds feeds;
    for (const fs::path &file : files) {
        const std::string ownName = testDataName(FileBytes::open(file)->view());
        const GraphInput *named = ownName.empty() ? nullptr : inputs.meantBy(ownName);
        namingFile(file, [&] {
            if (!named && !testDataNumber(file, "input"))
                readTestData(file, {}); // That it is no tensor at all is the better message.
            const std::string name =
                named ? named->name : nameByPosition(file, "input", ownName, numberedInputs(graph, files.size()));
            if (feeds.contains(name))
                failAsSecondFile(file, name);
            if (isEmptyOptional(FileBytes::open(file)->view()))
                return;
            addFeed(feeds, graph, inputs, name,
                    [&file](const ValueType &type) { return fitTensor(readTestData(file, type), type); });
        });
    }
    return feeds;
}

Feeds parseFeedFile(const fs::path &path, std::string_view bytes, const Graph &graph)
{
    const std::vector<std::string> needed = numberedInputs(graph, 1);
    const GraphInput *meant = inputNamed(graph, path.stem().string());
    if (!meant && needed.size() == 1)
        meant = inputNamed(graph, needed.front());
    const InputIndex inputs(graph);
    Feeds feeds;
    if (isNpz(bytes)) {
        for (const auto &[name, tensor] : parseNpz(bytes))
            addTensor(feeds, graph, inputs, name, tensor);
    } else if (isNpy(bytes)) {
        if (!meant)
            throw Error("An .npy file does not say which input it is for.", "Give it as NAME=FILE.npy.");
        addTensor(feeds, graph, inputs, meant->name, parseNpy(bytes));
    } else if (const auto foreign = describeForeignFeed(path, bytes, meant ? meant->node->outputs[0] : ValueType())) {
        throw meant
            ? *foreign
            : Error(foreign->diagnostic().cause, "Give it as NAME=FILE, to learn how to save it for that input.");
    } else if (hasEnding(path.native(), ".pb")) {
        return readTestDataFeeds(path, graph);
    } else {
        for (const auto &entry : parseJsonValues(bytes))
            addFeed(feeds, graph, inputs, entry.first,
                    [&entry](const ValueType &type) { return tensorFromJson(entry.second, type); });
    }
    return feeds;
}

bool hasDataEnding(std::string_view text)
{
    return hasEnding(text, ".pb") || hasEnding(text, ".npz") || hasEnding(text, ".json") || hasTableOrImageEnding(text);
}

Tensor readValueFile(const fs::path &path, const ValueType &type)
{
    const std::shared_ptr<const FileBytes> file = FileBytes::open(path);
    if (hasEnding(path.native(), ".npy") || isNpy(file->view()))
        return parseNpy(file->view());
    if (hasEnding(path.native(), ".pb"))
        return readTestData(path, type);
    Diagnostic fault =
        describeForeignFeed(path, file->view(), type)
            .value_or(Error("This is not a file of one array.",
                            "Give an .npy file here. An .npz or JSON file names its inputs, so give it with no NAME=."))
            .diagnostic();
    if (type.dtype == DType::String)
        fault.remedy +=
            fmt::format(" To feed its name as text, give {}.", tensorJsonText(Tensor::scalar(path.string())));
    throw Error(std::move(fault));
}

} // namespace

bool namesValueFile(const std::string &text)
{
    return hasEnding(text, ".npy") || (hasDataEnding(text) && isFile(text));
}

Tensor parseFeedValue(const std::string &text, const ValueType &type)
{
    if (!namesValueFile(text) && (type.dtype == DType::String || !hasDataEnding(text)))
        return parseTensorText(text, type);
    return namingFile(text, [&] { return fitTensor(readValueFile(text, type), type); });
}

Feeds readFeedFile(const std::filesystem::path &path, const Graph &graph)
{
    return namingFile(path, [&] {
        return isFolder(path) ? readTestDataFeeds(path, graph)
                              : parseFeedFile(path, FileBytes::open(path)->view(), graph);
    });
}

Feeds fitFeeds(const Feeds &given, const Graph &graph)
{
    const InputIndex inputs(graph);
    Feeds feeds;
    for (const auto &[name, tensor] : given)
        addTensor(feeds, graph, inputs, name, tensor);
    return feeds;
}

Feeds parseFeeds(const std::map<std::string, std::string> &texts, const Graph &graph)
{
    const InputIndex inputs(graph);
    Feeds feeds;
    for (const auto &entry : texts)
        addFeed(feeds, graph, inputs, entry.first,
                [&entry](const ValueType &type) { return parseFeedValue(entry.second, type); });
    return feeds;
}

Feeds feedsFromArguments(std::span<const std::string> arguments, const Graph &graph)
{
    Feeds feeds;
    for (const std::string &argument : arguments) {
        // An input's name may hold an equals sign too.
        size_t equals = argument.find('=');
        while (equals != std::string::npos && !inputNamed(graph, argument.substr(0, equals)))
            equals = argument.find('=', equals + 1);
        equals = equals == std::string::npos ? argument.find('=') : equals;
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

} // namespace switchyard
