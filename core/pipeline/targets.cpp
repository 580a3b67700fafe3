#include "core/pipeline/targets.h"

#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/dialects/tensorflow/passes/prepare_graph_def.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/tensor_names.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/support/atomic_file.h"
#include "core/support/context.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

template <Encoding encoding>
Diagnostics writeGraphDefFile(const Conversion &conversion, const Target &target, const fs::path &path,
                              const BeforeCommit &beforeCommit)
{
    AtomicFile file(path);
    Graph graph = conversion.graph(target.stage).clone();
    prepareGraphDef(graph);
    Diagnostics warnings = writeGraphDef(graph, encoding, [&](std::string_view bytes) {
        throwIfStopped();
        file.write(bytes);
    });
    if (beforeCommit)
        beforeCommit(file.flushedPath());
    file.commit();
    return warnings;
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
Graph withOnnxNames(const Conversion &conversion, Stage stage, Diagnostics &warnings)
{
    Graph graph = conversion.graph(stage).clone();
    const ModelFile &file = conversion.model->file;
    if (file.graph.dialect->rules.namesValues)
        return graph;
    for (GraphInput &input : graph.inputs) {
        const auto read = std::ranges::find(file.graph.inputs, input.name, &GraphInput::name);
        if (read == file.graph.inputs.end() || (file.signatures.empty() && read->name == read->node->name))
            input.name = withOutputIndex(input.name);
    }
    // What a GraphDef lists as its outputs are tensors, not keys.
    const bool hasKeys = !file.format.starts_with("GraphDef");
    for (std::string &name : graph.outputNames) {
        if (name != assumptionsOutput && (!hasKeys || std::ranges::count(file.graph.outputNames, name) == 0))
            name = withOutputIndex(name);
    }
    renameOutputsNamedAsInputs(graph, warnings);
    return graph;
}

Diagnostics writeOnnxFile(const Conversion &conversion, const Target &target, const fs::path &path,
                          const BeforeCommit &beforeCommit)
{
    Diagnostics warnings;
    const Graph graph = withOnnxNames(conversion, target.stage, warnings);
    std::ranges::move(writeOnnx(graph, path, {beforeCommit}), std::back_inserter(warnings));
    return warnings;
}

/// In the order of OutputFormat.
std::span<const Target> allTargets()
{
    const Dialect &graphDef = tensorFlowDialect();
    static const Target targets[] = {
        {OutputFormat::Binary, "pb", "GraphDef", Stage::Fitted, graphDef, "", writeGraphDefFile<Encoding::Binary>},
        {OutputFormat::Text, "pbtxt", "GraphDef text", Stage::Fitted, graphDef, "", writeGraphDefFile<Encoding::Text>},
        {OutputFormat::Json, "json", "GraphDef JSON", Stage::Fitted, graphDef, "", writeGraphDefFile<Encoding::Json>},
        {OutputFormat::Onnx, "onnx", "ONNX", Stage::Onnx, onnxDialect(), ".data", writeOnnxFile}};
    return targets;
}

} // namespace

const Target &targetOf(OutputFormat format)
{
    return allTargets()[static_cast<size_t>(format)];
}

std::vector<const Target *> targetsFor(const Graph &graph)
{
    std::vector<const Target *> found;
    for (const Target &target : allTargets()) {
        // Lowering turns any dialect into the target's.
        if (graph.dialect == &target.dialect || !definitionOf(target.stage).keepsIds)
            found.push_back(&target);
    }
    return found;
}

std::optional<OutputFormat> formatFromName(std::string_view name)
{
    const auto found = std::ranges::find(allTargets(), name, &Target::name);
    return found == allTargets().end() ? std::nullopt : std::optional(found->format);
}

std::optional<OutputFormat> formatFromPath(const fs::path &path)
{
    const std::string ending = absl::AsciiStrToLower(path.extension().string());
    return ending.empty() ? std::nullopt : formatFromName(ending.substr(1));
}

} // namespace switchyard
