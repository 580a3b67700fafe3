#include "core/dialects/tensorflow/file/graph_importer.h"

#include "core/dialects/tensorflow/file/tensor_name.h"
#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/unique_names.h"

#include <fmt/format.h>

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

/// Each is null if the root has no such tensor.
template <class Spellings>
Values findTensors(const Graph &graph, const Spellings &spellings)
{
    std::unordered_map<std::string_view, Node *> nodes;
    for (Node *node : graph.root().nodes)
        nodes.try_emplace(node->name, node);
    Values values;
    for (const std::string &spelling : spellings) {
        const TensorName name(spelling);
        const Node *node = nodes[name.node];
        values.push_back(node && name.index < node->outputCount() ? node->output(name.index) : Value());
    }
    return values;
}

/// In the order of the keys.
Values findValues(const Graph &graph, const TensorsByKey &tensors)
{
    const Values values = findTensors(graph, std::views::values(tensors));
    for (size_t i = 0; const auto &[key, spelling] : tensors) {
        if (!values[i++])
            throw Error(fmt::format("The signature's '{}' is the tensor '{}', which the graph lacks.", key, spelling),
                        "Export the model again.");
    }
    return values;
}

} // namespace

void setOutputs(Graph &graph, const TensorsByKey &outputs)
{
    graph.root().results = findValues(graph, outputs);
    for (const auto &[key, spelling] : outputs)
        graph.outputNames.push_back(key);
}

bool setListedOutputs(Graph &graph, const std::vector<std::string> &names)
{
    Values results = names.empty() ? Values() : findTensors(graph, names);
    if (results.empty() || std::ranges::count(results, Value()) > 0)
        return false;
    std::vector<Node *> ends;
    std::ranges::transform(results, std::back_inserter(ends), &Value::node);
    std::ranges::transform(graph.inputs, std::back_inserter(ends), &GraphInput::node);
    const auto isInRoot = [&graph](const Node *node) { return node->parent == &graph.root(); };
    if (std::ranges::count_if(nodesRunBy(graph, ends), isInRoot) < std::ssize(graph.root().nodes))
        return false;
    graph.root().results = std::move(results);
    graph.outputNames = names;
    return true;
}

void setInputs(Graph &graph, const TensorsByKey &inputs)
{
    const Values values = findValues(graph, inputs);
    std::vector<GraphInput> all;
    GraphEdit edit(graph);
    std::unordered_set<uint64_t> named;
    UniqueNames names;
    for (auto next = values.begin(); const auto &[key, spelling] : inputs) {
        const Value value = *next++;
        if (!named.insert(keyOf(value)).second)
            continue;
        all.push_back({.name = names.fresh(key), .node = value.node});
        if (roleOf(*value.node) == Role::Input)
            continue;
        Node &input = makeTensorFlowNode(graph, "Placeholder", key, {}, {{"dtype", value.type().dtype}});
        input.origins = {input.id};
        input.parent = &graph.root();
        graph.root().nodes.insert(graph.root().nodes.begin(), &input);
        edit.replace(value, input.output());
        all.back().node = &input;
    }
    for (const GraphInput &other : graph.inputs) {
        if (!named.contains(keyOf(other.node->output())))
            all.push_back({.name = names.fresh(other.name), .node = other.node});
    }
    graph.inputs = std::move(all);
    edit.commit();
}

} // namespace switchyard
