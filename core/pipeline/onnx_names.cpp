#include "core/pipeline/onnx_names.h"

#include "core/graph/tensor_names.h"
#include "core/passes/simplify/assume_bounds.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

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

} // namespace

Graph withOnnxNames(const Conversion &conversion, Stage stage, Diagnostics &warnings)
{
    Graph graph = conversion.graph(stage).clone();
    const ModelFile &file = conversion.model->file;
    if (file.graph.dialect->rules.namesValues)
        return graph;
    const Graph &before = conversion.before();
    for (GraphInput &input : graph.inputs) {
        if (std::ranges::count(before.inputs, input.name, &GraphInput::name) == 0)
            continue;
        const auto read = std::ranges::find(file.graph.inputs, input.name, &GraphInput::name);
        // An input keeps a name that the file gave to its value, or as a signature's key.
        if (read == file.graph.inputs.end()
            || (file.signatures.empty() && read->name == read->node->name && read->node->outputNames.empty()))
            input.name = withOutputIndex(input.name);
    }
    // What a GraphDef lists as its outputs are tensors, not keys.
    const bool hasKeys = !file.format.starts_with("GraphDef");
    for (std::string &name : graph.outputNames) {
        const bool isKey = hasKeys && std::ranges::count(file.graph.outputNames, name) > 0;
        if (!isKey && name != assumptionsOutput && std::ranges::count(before.outputNames, name) > 0)
            name = withOutputIndex(name);
    }
    renameOutputsNamedAsInputs(graph, warnings);
    return graph;
}

} // namespace switchyard
