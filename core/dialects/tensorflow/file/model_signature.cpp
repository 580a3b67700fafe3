#include "core/dialects/tensorflow/file/model_signature.h"

#include "core/dialects/tensorflow/file/tensor_name.h"
#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/unique_names.h"

#include <fmt/core.h>

#include <unordered_set>

namespace switchyard {
namespace {

class RootTensors {
public:
    explicit RootTensors(const Graph &graph)
    {
        for (Node *node : graph.root().nodes)
            m_nodes.try_emplace(node->name, node);
    }

    /// Null if there is no such tensor.
    Value find(std::string_view spelling) const
    {
        const TensorName name(spelling);
        const auto found = m_nodes.find(name.node);
        return found == m_nodes.end() || name.index >= found->second->outputCount() ? Value()
                                                                                    : found->second->output(name.index);
    }

private:
    std::unordered_map<std::string_view, Node *> m_nodes;
};

/// In the order of the keys.
Values findValues(const Graph &graph, const TensorsByKey &tensors)
{
    const RootTensors root(graph);
    Values values;
    for (const auto &[key, spelling] : tensors) {
        if (!values.emplace_back(root.find(spelling)))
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
    if (names.empty())
        return false;
    const RootTensors root(graph);
    Values results;
    std::vector<Node *> ends;
    for (const std::string &name : names) {
        if (!results.emplace_back(root.find(name)))
            return false;
        ends.push_back(results.back().node);
    }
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
