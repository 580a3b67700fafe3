#include "core/pipeline/targets.h"

#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/dialects/tensorflow/passes/prepare_graph_def.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/pipeline/onnx_names.h"
#include "core/support/atomic_file.h"
#include "core/support/context.h"

#include <absl/strings/ascii.h>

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
