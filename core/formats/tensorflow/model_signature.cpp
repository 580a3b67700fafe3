#include "core/formats/tensorflow/model_signature.h"

#include "core/formats/tensorflow/tensor_name.h"
#include "core/formats/unique_names.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"

#include <fmt/core.h>

#include <unordered_set>

namespace switchyard {
namespace {

/// In the order of the keys.
Values findValues(const Graph &graph, const TensorsByKey &tensors)
{
    std::unordered_map<std::string_view, Node *> nodes;
    for (Node *node : graph.root().nodes)
        nodes.try_emplace(node->name, node);
    Values values;
    for (const auto &[key, spelling] : tensors) {
        const TensorName name(spelling);
        const auto found = nodes.find(name.node);
        if (found == nodes.end() || name.index >= found->second->outputCount())
            throw Error(fmt::format("The signature's '{}' is the tensor '{}', which the graph lacks.", key, spelling),
                        "Export the model again.");
        values.push_back(found->second->output(name.index));
    }
    return values;
}

void replaceUses(Graph &graph, const std::unordered_map<uint64_t, Value> &replacements)
{
    const auto replace = [&replacements](Value &value) {
        if (const auto found = replacements.find(keyOf(value)); found != replacements.end())
            value = found->second;
    };
    for (Region *region : regionsWithin(graph.root())) {
        for (Node *node : region->nodes)
            std::ranges::for_each(node->inputs, replace);
        std::ranges::for_each(region->results, replace);
    }
}

} // namespace

void setOutputs(Graph &graph, const TensorsByKey &outputs)
{
    graph.root().results = findValues(graph, outputs);
    for (const auto &[key, spelling] : outputs)
        graph.outputNames.push_back(key);
}

void setInputs(Graph &graph, const TensorsByKey &inputs)
{
    const Values values = findValues(graph, inputs);
    std::vector<GraphInput> all;
    std::unordered_map<uint64_t, Value> replacements;
    std::unordered_set<uint64_t> named;
    UniqueNames names;
    auto next = values.begin();
    for (const auto &[key, spelling] : inputs) {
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
        replacements[keyOf(value)] = input.output();
        all.back().node = &input;
    }
    for (const GraphInput &other : graph.inputs) {
        if (!named.contains(keyOf(other.node->output())))
            all.push_back({.name = names.fresh(other.name), .node = other.node});
    }
    graph.inputs = std::move(all);
    if (!replacements.empty())
        replaceUses(graph, replacements);
}

} // namespace switchyard
