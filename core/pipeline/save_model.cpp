#include "core/pipeline/save_model.h"

#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/dialects/tensorflow/passes/prepare_graph_def.h"
#include "core/graph/tensor_names.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/pipeline/check_written.h"
#include "core/pipeline/input_guard.h"
#include "core/pipeline/kept_inputs.h"
#include "core/pipeline/phase.h"
#include "core/support/atomic_file.h"
#include "core/support/cancel.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view formatNames[] = {"pb", "pbtxt", "json", "onnx"};

void requireStructured(const Graph &graph)
{
    std::vector<std::string> left;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isDataflowControl(roleOf(*node)))
            left.push_back(node->name);
    }
    if (!left.empty())
        throw Error(fmt::format("{} could not be structured, so nothing was written: {}.",
                                counted(std::ssize(left), "Switch, Merge or frame node"), quotedList(left)),
                    "The warnings say why. Add --partial to write the model with them.");
}

Diagnostics writeTensorFlow(const Conversion &conversion, OutputFormat format, AtomicFile &file,
                            const std::stop_token &stop)
{
    if (conversion.after().dialect != Dialect::TensorFlow)
        throw Error("An ONNX model cannot be written as a GraphDef.", "Write it as .onnx.");
    Graph graph = conversion.after().clone();
    prepareGraphDef(graph);
    const GraphDefEncoding encoding = format == OutputFormat::Binary ? GraphDefEncoding::Binary
                                      : format == OutputFormat::Text ? GraphDefEncoding::Text
                                                                     : GraphDefEncoding::Json;
    return writeGraphDef(graph, encoding, [&](std::string_view bytes) {
        throwIfStopped(stop);
        file.write(bytes);
    });
}

/// A signature may use one key for an input and for an output, but ONNX has one set of names.
void renameOutputsNamedAsInputs(Graph &graph, Diagnostics &warnings)
{
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        const std::string old = graph.outputNames[i];
        const auto input = std::ranges::find(graph.inputs, old, &GraphInput::name);
        if (input == graph.inputs.end() || input->node == graph.root().results[i].node)
            continue;
        std::string name = old;
        while (std::ranges::count(graph.inputs, name, &GraphInput::name) + std::ranges::count(graph.outputNames, name)
               > 0)
            name += "_output";
        graph.outputNames[i] = name;
        warnings.push_back(
            {.cause = fmt::format("An input and an output are both named '{}', which ONNX does not allow.", old),
             .remedy = fmt::format("Refer to the output as '{}'.", name)});
    }
}

/// "x" as "x:0", which is how ONNX models made from TensorFlow's name a tensor.
/// The keys of a signature stay as they are.
Graph withOnnxNames(const Conversion &conversion, Diagnostics &warnings)
{
    Graph graph = conversion.graph(Stage::Onnx).clone();
    const ModelFile &file = conversion.model->file;
    if (file.graph.dialect == Dialect::Onnx)
        return graph;
    for (GraphInput &input : graph.inputs) {
        const auto read = std::ranges::find(file.graph.inputs, input.name, &GraphInput::name);
        if (read == file.graph.inputs.end() || (file.signatures.empty() && read->name == read->node->name))
            input.name = withOutputIndex(input.name);
    }
    // What a GraphDef lists as its outputs are tensors, not keys.
    const bool hasKeys = !file.format.starts_with("GraphDef");
    for (std::string &name : graph.outputNames) {
        if (!hasKeys || std::ranges::count(file.graph.outputNames, name) == 0)
            name = withOutputIndex(name);
    }
    renameOutputsNamedAsInputs(graph, warnings);
    return graph;
}

Diagnostics saveOnnx(const Conversion &conversion, const fs::path &path, const SaveOptions &options,
                     const std::stop_token &stop)
{
    const std::shared_ptr<const Conversion> lowered = withOnnxStage(conversion, stop);
    Diagnostics warnings = lowered->lowering.warnings;
    std::ranges::move(warnOfDroppedInputs(conversion.before(), conversion.model->file, lowered->graph(Stage::Onnx)),
                      std::back_inserter(warnings));
    if (!options.partial)
        requireWhollyLowered(*lowered);
    else if (!lowered->refusals.empty())
        warnings.push_back({.cause = describeRefusals(lowered->refusals).cause,
                            .remedy = "They are kept in the domain 'tensorflow', for which a runtime needs kernels."});
    announcePhase(Phase::Writing);
    const auto beforeCommit = [&](const fs::path &written) {
        std::ranges::move(checkWrittenFile(conversion, written, options.trials, stop), std::back_inserter(warnings));
    };
    const OnnxWriteOptions how = {options.verify ? std::function(beforeCommit) : nullptr};
    std::ranges::move(writeOnnx(withOnnxNames(*lowered, warnings), path, how), std::back_inserter(warnings));
    return warnings;
}

Diagnostics saveGraphDef(const Conversion &conversion, const fs::path &path, OutputFormat format,
                         const SaveOptions &options, const std::stop_token &stop)
{
    if (!options.partial)
        requireStructured(conversion.after());
    announcePhase(Phase::Writing);
    AtomicFile file(path);
    Diagnostics warnings = writeTensorFlow(conversion, format, file, stop);
    std::ranges::move(warnOfDroppedInputs(conversion.before(), conversion.model->file, conversion.after()),
                      std::back_inserter(warnings));
    if (options.verify)
        std::ranges::move(checkWrittenFile(conversion, file.flushedPath(), options.trials, stop),
                          std::back_inserter(warnings));
    file.commit();
    return warnings;
}

} // namespace

std::string_view formatName(OutputFormat format)
{
    return formatNames[static_cast<int>(format)];
}

std::optional<OutputFormat> formatFromName(std::string_view name)
{
    const auto *found = std::ranges::find(formatNames, name);
    return found == std::end(formatNames) ? std::nullopt : std::optional(OutputFormat(found - formatNames));
}

std::optional<OutputFormat> formatFromPath(const fs::path &path)
{
    std::string ending = path.extension().string();
    absl::AsciiStrToLower(&ending);
    return ending.empty() ? std::nullopt : formatFromName(ending.substr(1));
}

std::vector<fs::path> filesWrittenAt(const fs::path &path, OutputFormat format)
{
    return format == OutputFormat::Onnx ? std::vector{path, fs::path(path) += ".data"} : std::vector{path};
}

Diagnostics saveModel(const Conversion &conversion, const fs::path &path, const SaveOptions &options,
                      const std::stop_token &stop)
{
    const std::optional<OutputFormat> format = options.format ? options.format : formatFromPath(path);
    if (!format)
        throw Error({.file = path.string(),
                     .cause = "Its ending names no format.",
                     .remedy = "End it in .pb, .pbtxt, .json or .onnx."});
    const std::string source = conversion.model->path.string();
    for (const fs::path &file : filesWrittenAt(path, *format))
        requireNoInputAt(file, filesReadFor(conversion));
    try {
        Diagnostics warnings = *format == OutputFormat::Onnx ? saveOnnx(conversion, path, options, stop)
                                                             : saveGraphDef(conversion, path, *format, options, stop);
        for (Diagnostic &warning : warnings)
            warning.file = source;
        return warnings;
    } catch (const Error &error) {
        throw error.inFile(source);
    }
}

} // namespace switchyard
