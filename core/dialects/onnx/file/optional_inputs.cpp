#include "core/dialects/onnx/file/optional_inputs.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"

#include <unordered_set>

namespace switchyard {

bool isOptionalInput(const Node &node)
{
    return roleOf(node) == Role::Input && !node.inputs.empty() && isOnnxOp(*node.inputs[0].node, "Optional")
           && node.inputs[0].node->inputs.empty();
}

void unwrapOptionalInputs(Graph &graph, std::vector<Node *> inputs)
{
    if (inputs.empty())
        return;
    std::unordered_set<const Node *> usedWhole;
    for (Node *node : nodesWithin(graph.root())) {
        if (!isKnown(*node) || (!isOnnxOp(*node, "OptionalHasElement") && !isOnnxOp(*node, "OptionalGetElement")))
            forEachUse(*node, [&usedWhole](Value value, const Region &) { usedWhole.insert(value.node); });
    }
    for (const Value &result : graph.root().results)
        usedWhole.insert(result.node);
    std::erase_if(inputs, [&usedWhole](const Node *input) { return usedWhole.contains(input); });

    GraphEdit edit(graph);
    for (Node *input : inputs) {
        Node &empty = graph.makeNode(onnxOp("Optional", graph.opset), input->name + "/default");
        empty.origins = {empty.id};
        empty.outputs = input->outputs;
        input->inputs = {edit.insertBefore(*input, empty).output()};
        input->outputs = {{.dtype = empty.outputs[0].elementDType, .shape = empty.outputs[0].elementShape}};
        input->attributes.set("shape", input->outputs[0].shape);
    }
    edit.commit();
}

} // namespace switchyard
