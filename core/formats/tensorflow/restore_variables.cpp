#include "core/formats/tensorflow/checkpoint.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/cancel.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

struct SavedName {
    std::string tensor;
    std::string slice;
};

Value throughIdentities(Value value)
{
    while (roleOf(*value.node) == Role::Identity || roleOf(*value.node) == Role::Call) {
        const Node &node = *value.node;
        value = roleOf(node) == Role::Call ? node.regions[0]->results[value.index] : node.inputs[value.index];
    }
    return value;
}

std::optional<std::string> constantString(Value value, int index)
{
    const Tensor *texts = constantOf(*throughIdentities(value).node);
    if (!texts || texts->dtype() != DType::String || index >= texts->size())
        return std::nullopt;
    // A constant may stand for far more strings than its file holds.
    if (const Tensor *head = texts->repeatedHead())
        return head->size() == 0 ? "" : head->values<std::string>()[std::min<int64_t>(index, head->size() - 1)];
    return texts->values<std::string>()[index];
}

/// `node` and all that it waits for, at any depth.
std::vector<const Node *> nodesRunBy(const Node &node, size_t idLimit)
{
    std::vector<bool> seen(idLimit);
    std::vector<const Node *> found;
    const auto visit = [&](const Node *next) {
        if (!seen[next->id])
            found.push_back(next);
        seen[next->id] = true;
    };
    visit(&node);
    for (size_t i = 0; i < found.size(); ++i) {
        const Node &current = *found[i];
        for (const Value &input : current.inputs)
            visit(input.node);
        std::ranges::for_each(current.controlInputs, visit);
        for (const Region *region : current.regions)
            std::ranges::for_each(region->nodes, visit);
    }
    return found;
}

/// Follows each assignment of the restore op back to the RestoreV2 that names its tensor.
std::map<NodeId, SavedName> savedNames(const Graph &graph, const Node &restoreOp)
{
    std::map<NodeId, SavedName> names;
    for (const Node *node : nodesRunBy(restoreOp, graph.idLimit())) {
        if (!node->op.isTensorFlow("Assign") && !node->op.isTensorFlow("AssignVariableOp"))
            continue;
        const Value restored = throughIdentities(node->inputs[1]);
        if (!restored.node->op.isTensorFlow("RestoreV2"))
            continue;
        const auto tensor = constantString(restored.node->inputs[1], restored.index);
        const auto slice = constantString(restored.node->inputs[2], restored.index);
        if (tensor && slice)
            names.try_emplace(throughIdentities(node->inputs[0]).node->id, SavedName{*tensor, *slice});
    }
    return names;
}

void checkFits(const Node &variable, const Tensor &value)
{
    const DType dtype = variable.attributeOr("dtype", value.dtype());
    const Shape shape = variable.attributeOr("shape", Shape());
    // Old graphs write an unknown shape as an empty one.
    if (dtype != value.dtype() || (shape.rank() > 0 && !shape.admits(value.dims())))
        throw Error({.node = variable.name,
                     .cause = fmt::format("The variable is {}{}, but the checkpoint has {}{}.", dtypeName(dtype),
                                          toString(shape), dtypeName(value.dtype()), toString(value.dims())),
                     .remedy = "Use the checkpoint that was saved with this graph."});
}

} // namespace

std::vector<std::string> restoreVariables(Graph &graph, const Node *restoreOp, Checkpoint &checkpoint,
                                          const std::stop_token &stop)
{
    std::map<NodeId, SavedName> names = restoreOp ? savedNames(graph, *restoreOp) : std::map<NodeId, SavedName>();
    const bool goesByName = names.empty();
    std::vector<std::string> missing;
    for (Node *node : nodesWithin(graph.root())) {
        throwIfStopped(stop);
        if (roleOf(*node) != Role::Variable || (!goesByName && !names.contains(node->id)))
            continue;
        const SavedName saved = goesByName ? SavedName{node->name} : names[node->id];
        if (Tensor value = checkpoint.read(saved.tensor, saved.slice)) {
            checkFits(*node, value);
            node->attributes.set(savedValueAttribute, std::move(value));
        } else {
            missing.push_back(node->name);
        }
    }
    return missing;
}

} // namespace switchyard
