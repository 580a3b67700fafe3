#include "core/dialects/onnx/idioms/sequence_map_loops.h"

#include "core/analysis/infer_types.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/passes/flatten/runtime.h"

namespace switchyard {
namespace {

void restateAsLoop(Graph &graph, GraphEdit &edit, Node &map, Rewrite &rewrite)
{
    const auto own = [&](Node &node) -> Node & {
        node.origins = map.origins;
        rewrite.added.push_back(node.id);
        return node;
    };
    const auto make = [&](std::string_view op, const Values &inputs, Attributes attributes = {}) -> Node & {
        Node &node = graph.makeNode(onnxOp(op, map.op.version()), map.name + "/" + std::string(op));
        node.inputs.assign(inputs.begin(), inputs.end());
        node.attributes = std::move(attributes);
        node.outputs.resize(1);
        return own(node);
    };
    Region &body = *map.regions[0];
    const std::vector<Node *> items = std::exchange(body.parameters, {});
    const std::vector<Node *> nodes = std::exchange(body.nodes, {});
    const Values results = std::exchange(body.results, {});
    const auto addParameter = [&](const char *name, const ValueType &type) {
        return own(graph.addParameter(body, map.name + name, type)).output();
    };
    const Value place = addParameter("/place", {DType::Int64, Shape::scalar()});
    body.results = {addParameter("/goes_on", {DType::Bool, Shape::scalar()})};
    for (size_t i = 0; i < items.size(); ++i) {
        Value item = map.inputs.at(i);
        if (item.type().dtype == DType::Variant) {
            body.append(make("SequenceAt", {item, place}));
            item = body.nodes.back()->output();
        }
        edit.replace(items[i]->output(), item);
        rewrite.removed.push_back(items[i]->id);
        markRemoved(*items[i]);
    }
    body.nodes.insert(body.nodes.end(), nodes.begin(), nodes.end());
    map.inputs = {edit.insertBefore(map, make("SequenceLength", {map.inputs[0]})).output(),
                  edit.insertBefore(map, own(makeConstant(graph, map.name + "/true", Tensor::scalar(true)))).output()};
    for (int i = 0; i < map.outputCount(); ++i) {
        const Attributes dtype = {{"dtype", onnxElementType(results.at(i).type().dtype)}};
        map.inputs.push_back(edit.insertBefore(map, make("SequenceEmpty", {}, dtype)).output());
        body.append(make("SequenceInsert", {addParameter("/results", map.outputs[i]), results[i]}));
        body.results.push_back(body.nodes.back()->output());
    }
    map.op = onnxOp("Loop", map.op.version());
    body.kind = RegionKind::Body;
}

} // namespace

bool sequenceMapsToLoops(Graph &graph, PassContext &context)
{
    GraphEdit edit(graph);
    for (Node *node : context.runtime->hasLists ? std::vector<Node *>() : nodesWithin(graph.root())) {
        if (isOnnxOp(*node, "SequenceMap") && node->regions.size() == 1)
            restateAsLoop(graph, edit, *node,
                          context.report.add({.kind = RewriteKind::Lowered,
                                              .subject = node->name,
                                              .summary = "a loop",
                                              .reason = "The runtime lacks sequences, and a loop over them can go.",
                                              .added = {node->id}}));
    }
    if (!edit.commit())
        return false;
    inferTypesAndSizes(graph);
    return true;
}

} // namespace switchyard
