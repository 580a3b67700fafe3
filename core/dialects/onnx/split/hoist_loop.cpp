#include "core/dialects/onnx/split/hoist_loop.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/onnx/split/fixed_nodes.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"

#include <ranges>

namespace switchyard {
namespace {

Value appendUnusedValue(Graph &graph, Region &region, Value real)
{
    const std::string name = real.node->name + "/unused";
    const ValueType &type = real.type();
    const bool isSequence = type.dtype == DType::Variant;
    if ((isSequence ? type.elementDType : type.dtype) == DType::Unknown)
        throw Error({.node = real.node->name,
                     .cause = "Its type is not known, so it cannot leave the branch that holds the loop.",
                     .remedy = Remedy("Choose that branch with {}.", Setting::Take)});
    const auto append = [&region](Node &node) {
        region.append(node);
        return node.output();
    };
    Node &node = graph.makeNode(onnxOp(isSequence ? "SequenceEmpty" : "Expand", graph.opset), name);
    node.outputs = {type};
    if (isSequence) {
        node.attributes.set("dtype", onnxElementType(type.elementDType));
        return append(node);
    }
    const Value zero = append(makeConstant(graph, name, Tensor::zeros(type.dtype, {})));
    Dims dims = type.shape.dims();
    if (dims.empty())
        return zero;
    std::ranges::replace(dims, unknownDim, 1);
    node.inputs = {zero, append(makeConstant(graph, name, Tensor::ofInts(DType::Int64, {std::ssize(dims)}, dims)))};
    return append(node);
}

/// The nodes of its branch that the loop, or `reached`, needs.
NodeSet findNodesBefore(const Node &loop, Value reached)
{
    const LocalCaptures captures(*loop.parent);
    NodeSet needed = {loop.id, reached.node->id};
    for (const Node *node : loop.parent->nodes | std::views::reverse) {
        if (needed.contains(node->id))
            forEachDependency(*node, captures, [&](const Node &source) { needed.insert(source.id); });
    }
    needed.erase(loop.id);
    return needed;
}

Value hoistOnce(Graph &graph, Node &loop, Value reached)
{
    Region &branch = *loop.parent;
    Node &second = *branch.owner;
    Node &first = makeNode(graph, Role::If, second.name + "/before_loop");
    first.inputs = second.inputs;
    graph.addRegion(first, RegionKind::Then);
    graph.addRegion(first, RegionKind::Else);
    Region &taken = *first.regions[branch.index()];
    Region &other = *first.regions[1 - branch.index()];

    const NodeSet before = findNodesBefore(loop, reached);
    const NodeSet fixed = findFixedNodes(branch);
    std::vector<Node *> hoisted;
    for (Node *node : std::exchange(branch.nodes, {})) {
        if (!before.contains(node->id))
            branch.append(*node);
        else if (fixed.contains(node->id) && node != reached.node)
            hoisted.push_back(node);
        else
            taken.append(*node);
    }
    for (Node *effect : std::exchange(branch.controlResults, {})) {
        if (effect != &loop && !fixed.contains(effect->id))
            effect->parent->controlResults.push_back(effect);
    }

    const auto handOver = [&](Value &value, const Region &) {
        if (value.node->parent != &taken)
            return;
        const auto index = static_cast<int>(std::ranges::find(taken.results, value) - taken.results.begin());
        if (index == first.outputCount()) {
            taken.results.push_back(value);
            other.results.push_back(appendUnusedValue(graph, other, value));
            first.outputs.push_back(value.type());
            first.nameOutput(index, value.name());
        }
        value = first.output(index);
    };
    for (Node *node : nodesWithin(branch))
        forEachUse(*node, handOver);
    for (Value &result : branch.results)
        handOver(result, branch);
    handOver(reached, branch);

    std::erase(branch.nodes, &loop);
    hoisted.insert(hoisted.end(), {&first, &loop});
    Region &outer = *second.parent;
    for (Node *node : hoisted)
        node->parent = &outer;
    outer.nodes.insert(std::ranges::find(outer.nodes, &second), hoisted.begin(), hoisted.end());
    if (!taken.controlResults.empty())
        outer.controlResults.push_back(&first);
    return reached;
}

} // namespace

Value hoistOutOfBranches(Graph &graph, Node &loop)
{
    if (!loop.parent->owner)
        return {};
    Node &always = makeConstant(graph, loop.name + "/reached", Tensor::scalar(true));
    loop.parent->append(always);
    Value reached = always.output();
    while (loop.parent->owner)
        reached = hoistOnce(graph, loop, reached);
    return reached;
}

} // namespace switchyard
