#include "core/dialects/onnx/file/onnx_writer.h"

#include "core/dialects/onnx/file/model_builder.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/support/atomic_file.h"

namespace switchyard {
namespace {

/// Moves the detached weights to `data`, and returns the entries that must name that file.
std::vector<onnx::StringStringEntryProto *> writeExternalData(onnx::ModelProto &model, const DetachedWeights &weights,
                                                              AtomicFile &data)
{
    // So that a runtime can use the weights where it maps them.
    constexpr size_t alignment = 64;
    std::vector<onnx::StringStringEntryProto *> locations;
    size_t offset = 0;
    for (onnx::GraphProto *graph : allGraphs(model)) {
        for (onnx::TensorProto &tensor : *graph->mutable_initializer()) {
            if (!weightMarkerOf(tensor))
                continue;
            const std::string_view bytes = weights.at(weightMarkerOf(tensor));
            const auto addEntry = [&tensor](const char *key, const std::string &value) {
                onnx::StringStringEntryProto *entry = tensor.add_external_data();
                entry->set_key(key);
                entry->set_value(value);
                return entry;
            };
            tensor.mutable_unknown_fields()->DeleteByNumber(weightMarkerField);
            tensor.set_data_location(onnx::TensorProto::EXTERNAL);
            locations.push_back(addEntry("location", ""));
            addEntry("offset", std::to_string(offset));
            addEntry("length", std::to_string(bytes.size()));
            const std::string padding(-bytes.size() % alignment, 0);
            data.write(bytes);
            data.write(padding);
            offset += bytes.size() + padding.size();
        }
    }
    return locations;
}

std::string serialised(const onnx::ModelProto &model)
{
    if (model.ByteSizeLong() > largestMessage)
        throw Error("Even without its weights, the model takes more than the 2 GB that protobuf reads.",
                    Remedy("Write a part of it, with {}", Setting::Inputs) + Remedy(" and {}.", Setting::Outputs));
    return model.SerializeAsString();
}

void writeWithExternalData(onnx::ModelProto &model, const DetachedWeights &weights, const std::filesystem::path &path,
                           const OnnxWriteOptions &options)
{
    const std::filesystem::path dataPath = std::filesystem::path(path) += ".data";
    AtomicFile data(dataPath);
    const auto locations = writeExternalData(model, weights, data);
    const auto writeNaming = [&](const std::filesystem::path &location, AtomicFile &file) {
        for (onnx::StringStringEntryProto *entry : locations)
            entry->set_value(location.filename().string());
        file.write(serialised(model));
    };
    if (options.beforeCommit) {
        AtomicFile trial(path);
        writeNaming(data.flushedPath(), trial);
        options.beforeCommit(trial.flushedPath());
    }
    AtomicFile file(path);
    writeNaming(dataPath, file);
    // A full disk must show before either file is replaced.
    file.sync();
    data.sync();
    // No call replaces two files at once. A kill between them must not leave the old model with the new weights.
    if (std::error_code ignored; exists(dataPath, ignored) && is_regular_file(path, ignored))
        std::filesystem::remove(std::filesystem::canonical(path, ignored), ignored);
    data.commit();
    file.commit();
}

} // namespace

Diagnostics writeOnnx(const Graph &graph, const std::filesystem::path &path, const OnnxWriteOptions &options)
{
    SWITCHYARD_ASSERT(graph.dialect == &onnxDialect());
    google::protobuf::Arena arena;
    onnx::ModelProto &model = *onnx::ModelProto::default_instance().New(&arena);
    DetachedWeights weights;
    Diagnostics warnings = buildOnnxModel(graph, model, weights);
    std::ranges::move(checkOnnxModel(graph, model, weights), std::back_inserter(warnings));

    const std::string slim = serialised(model);
    const SplicedMessage whole(slim, onnxWeightSteps(), 0, weights);
    if (whole.size() > options.largestSingleFile) {
        writeWithExternalData(model, weights, path, options);
        return warnings;
    }
    AtomicFile file(path);
    for (const std::string_view piece : whole.pieces())
        file.write(piece);
    if (options.beforeCommit)
        options.beforeCommit(file.flushedPath());
    file.commit();
    return warnings;
}

} // namespace switchyard
