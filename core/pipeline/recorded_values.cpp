#include "core/dialects/onnx/file/test_data_set.h"
#include "core/graph/tensor_names.h"
#include "core/graph/walk.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/pipeline/feed_files.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"
#include "core/support/folders.h"

#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

/// A tensor of the graph, with the name under which a recorded value of it comes.
struct RecordedTensor {
    std::string name;
    ValueType type;
    bool isKnown = false;
};

RecordedTensor recordedTensor(const Graph &graph, const std::string &name)
{
    const std::vector<std::string> &outputs = graph.outputNames;
    const auto isIt = [&name](const std::string &other) { return withOutputIndex(other) == withOutputIndex(name); };
    auto output = std::ranges::find(outputs, name);
    if (output == outputs.end())
        output = std::ranges::find_if(outputs, isIt);
    if (output != outputs.end())
        return {*output, graph.root().results[output - outputs.begin()].type(), true};
    for (const Node *node : nodesWithin(graph.root())) {
        for (int index = 0; index < node->outputCount(); ++index) {
            if (isIt(node->output(index).name()))
                return {name, node->outputs[index], true};
        }
    }
    return {name};
}

Feeds readRecordedTestData(const fs::path &path, const Graph &graph)
{
    Feeds values;
    for (const fs::path &file : testDataAt(path, "output")) {
        const std::string ownName = testDataName(FileBytes::open(file)->view());
        RecordedTensor tensor = ownName.empty() ? RecordedTensor() : recordedTensor(graph, ownName);
        if (!tensor.isKnown)
            tensor = recordedTensor(graph, nameByPosition(file, "output", ownName, graph.outputNames));
        if (values.contains(tensor.name))
            failAsSecondFile(file, tensor.name);
        values[tensor.name] = readTestData(file, tensor.type);
    }
    return values;
}

Tensor recordedFromJson(const nlohmann::json &json, const ValueType &type)
{
    if (json.is_object())
        return tensorFromJson(json);
    try {
        return tensorFromJson(json, type);
    } catch (const Error &) {
        return tensorFromJson(json, {type.dtype}); // Another shape is a difference, for the caller to report.
    }
}

Feeds parseRecordedValues(std::string_view bytes, const Graph &graph)
{
    if (isNpy(bytes))
        throw Error("An .npy file does not say which tensor it is.", "Save it by name with numpy.savez.");
    Feeds values;
    if (isNpz(bytes)) {
        for (auto &[name, value] : parseNpz(bytes))
            values[recordedTensor(graph, name).name] = std::move(value);
        return values;
    }
    for (const auto &entry : parseJsonValues(bytes)) {
        const RecordedTensor tensor = recordedTensor(graph, entry.first);
        values[tensor.name] = namingNode(entry.first, [&] { return recordedFromJson(entry.second, tensor.type); });
    }
    return values;
}

} // namespace

Feeds readRecordedValues(const fs::path &path, const Graph &graph)
{
    return namingFile(path, [&] {
        return isFolder(path) || hasEnding(path.native(), ".pb")
                   ? readRecordedTestData(path, graph)
                   : parseRecordedValues(FileBytes::open(path)->view(), graph);
    });
}

} // namespace switchyard
