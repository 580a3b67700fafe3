#include "core/passes/simplify/graft.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <ranges>

namespace switchyard {
namespace {

/// In order, and without the inputs.
std::vector<Node *> nodesNeededFor(const Values &wanted, const Graph &piece)
{
    std::vector<bool> isNeeded(piece.idLimit());
    for (const Value &value : wanted) {
        if (value)
            isNeeded[value.node->id] = true;
    }
    const LocalCaptures captures(piece.root());
    for (const Node *node : piece.root().nodes | std::views::reverse) {
        if (isNeeded[node->id])
            forEachDependency(*node, captures, [&isNeeded](const Node &source) { isNeeded[source.id] = true; });
    }
    return filtered(piece.root().nodes,
                    [&isNeeded](const Node *node) { return isNeeded[node->id] && roleOf(*node) != Role::Input; });
}

} // namespace

Graft graftBefore(Graph &graph, GraphEdit &edit, const Node &node, const Graph &piece, const Values &wanted)
{
    const Values given = filtered(node.inputs, [](Value input) { return bool(input); });
    const std::vector<Node *> steps = nodesNeededFor(wanted, piece);
    const NodeCopies copies = copyNodes(graph, steps);
    const auto inModel = [&](Value value) {
        if (!value || value.node->parent != &piece.root())
            return value;
        const auto input = std::ranges::find(piece.inputs, value.node, &GraphInput::node);
        return input != piece.inputs.end() ? given[input - piece.inputs.begin()]
                                           : copies.at(value.node->id)->output(value.index);
    };
    Graft graft = {transformed(wanted, inModel)};
    for (const Node *step : steps)
        graft.added.push_back(edit.insertBefore(node, *copies.at(step->id)).id);
    for (const auto &[id, copy] : copies) {
        copy->trips = node.trips;
        forEachUse(*copy, [&inModel](Value &value, const Region &) { value = inModel(value); });
    }
    return graft;
}

std::vector<NodeId> graftInPlaceOf(Graph &graph, GraphEdit &edit, Node &node, const Graph &piece, const Values &results)
{
    const size_t firstNewId = graph.idLimit();
    Graft graft = graftBefore(graph, edit, node, piece, results);
    for (int index = 0; index < node.outputCount(); ++index) {
        const Value result = graft.values[index];
        edit.replace(node.output(index), result);
        if (result.node->id < firstNewId)
            continue;
        result.node->nameOutput(result.index, node.output(index).name());
        Shape &shape = result.node->outputs[result.index].shape;
        shape = meetShapes(shape, node.outputs[index].shape).value_or(shape);
    }
    edit.replaceControl(node, node.controlInputs);
    edit.remove(node);
    return std::move(graft.added);
}

Tensors knownInputsOf(const Node &node, const std::vector<NodeFacts> &facts)
{
    return transformed(node.inputs, [&facts](Value input) {
        const Tensor *constant = input ? facts[input.node->id].constant(input.index) : nullptr;
        return constant ? *constant : Tensor();
    });
}

} // namespace switchyard
