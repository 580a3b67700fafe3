#include "core/dialects/tflite/passes/recurrent_state.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/graph/graph_edit.h"
#include "core/support/ranges.h"

namespace switchyard::tflite {
namespace {

void bindState(Graph &graph, GraphEdit &edit, Node &node, size_t input, const std::string &name)
{
    const Tensor first = *constantOf(*node.inputs[input].node);
    const ValueType type = {first.dtype(), first.dims()};
    const auto make = [&](std::string_view op, const std::string &ending, const Values &inputs,
                          Attributes attributes = {}) -> Node & {
        attributes.set("dtype", type.dtype);
        return makeTensorFlowNode(graph, op, name + ending, inputs, std::move(attributes));
    };
    Node &handle = edit.insertBefore(
        node, make("VarHandleOp", "", {},
                   {{"shape", type.shape}, {"shared_name", name}, {std::string(savedValueAttribute), first}}));
    node.inputs[input] = edit.insertBefore(node, make("ReadVariableOp", "/read", {handle.output()})).output();
    node.outputs.push_back(type);
    if (!node.outputNames.empty())
        node.outputNames.emplace_back();
    Node &write = make("AssignVariableOp", "/write", {handle.output(), node.output(node.outputCount() - 1)});
    graph.root().controlResults.push_back(&edit.insertAfter(node, write));
}

} // namespace

bool bindRecurrentState(Graph &graph, PassContext &context)
{
    const std::vector<Node *> layers =
        filtered(graph.root().nodes, [](const Node *node) { return node->attributes.find(stateNamesAttribute); });
    if (!layers.empty() && !context.fit.stateAsIo)
        context.report.warnings.push_back(
            {.node = layers[0]->name,
             .cause = "TFLite keeps this layer's state from one call to the next, but here each call starts afresh.",
             .remedy = Remedy("To carry it over, use {}.", Setting::StateAsIo)});
    if (!context.fit.stateAsIo)
        return false;
    GraphEdit edit(graph);
    for (Node *node : layers) {
        const auto names = node->attribute<std::vector<std::string>>(stateNamesAttribute);
        node->attributes.erase(stateNamesAttribute);
        const std::vector<std::string_view> words = Definitions::instance().find(node->op.name())->words();
        for (size_t input = 0, state = 0; input < words.size(); ++input) {
            if (!words[input].ends_with('!'))
                continue;
            if (!constantOf(*node->inputs[input].node))
                throw Error({.node = node->name,
                             .cause = "One of its states is an input already, so its states cannot be exposed.",
                             .remedy = Remedy("Leave that tensor out of {}.", Setting::Inputs)});
            bindState(graph, edit, *node, input, names[state++]);
        }
    }
    return edit.commit();
}

} // namespace switchyard::tflite
