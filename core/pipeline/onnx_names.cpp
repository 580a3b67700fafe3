#include "core/pipeline/onnx_names.h"

#include "core/graph/input_index.h"
#include "core/graph/tensor_names.h"
#include "core/passes/simplify/assume_bounds.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// A signature may use one key for an input and for an output, but ONNX has one set of names.
void renameOutputsNamedAsInputs(Graph &graph, Diagnostics &warnings)
{
    const InputIndex inputs(graph);
    std::set<std::string> outputs(graph.outputNames.begin(), graph.outputNames.end());
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        const std::string old = graph.outputNames[i];
        const GraphInput *input = inputs.withName(old);
        if (!input || input->node == graph.root().results[i].node)
            continue;
        std::string name = old;
        while (inputs.withName(name) || outputs.contains(name))
            name += "_output";
        outputs.insert(graph.outputNames[i] = name);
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
    const InputIndex inputsBefore(before);
    const InputIndex inputsInFile(file.graph);
    for (GraphInput &input : graph.inputs) {
        if (!inputsBefore.withName(input.name))
            continue;
        const GraphInput *read = inputsInFile.withName(input.name);
        // An input keeps a name that the file gave to its value, or as a signature's key.
        if (!read || (file.signatures.empty() && read->name == read->node->name && read->node->outputNames.empty()))
            input.name = withOutputIndex(input.name);
    }
    // What a GraphDef lists as its outputs are tensors, not keys.
    const bool hasKeys = !file.format.starts_with("GraphDef");
    const std::set<std::string_view> outputsInFile(file.graph.outputNames.begin(), file.graph.outputNames.end());
    const std::set<std::string_view> outputsBefore(before.outputNames.begin(), before.outputNames.end());
    for (std::string &name : graph.outputNames) {
        const bool isKey = hasKeys && outputsInFile.contains(name);
        if (!isKey && name != assumptionsOutput && outputsBefore.contains(name))
            name = withOutputIndex(name);
    }
    renameOutputsNamedAsInputs(graph, warnings);
    return graph;
}

} // namespace switchyard
