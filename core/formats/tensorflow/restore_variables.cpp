#include "core/formats/tensorflow/checkpoint.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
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

/// What a value is in the checkpoint, if it comes from a RestoreV2.
std::optional<SavedName> savedNameOf(Value value)
{
    const Value restored = throughIdentities(value);
    if (!restored.node->op.isTensorFlow("RestoreV2"))
        return std::nullopt;
    const auto tensor = constantString(restored.node->inputs[1], restored.index);
    const auto slice = constantString(restored.node->inputs[2], restored.index);
    return tensor && slice ? std::optional(SavedName{*tensor, *slice}) : std::nullopt;
}

/// By the id of each variable that one of the nodes assigns.
std::map<NodeId, SavedName> savedNames(const std::vector<const Node *> &restoring)
{
    std::map<NodeId, SavedName> names;
    for (const Node *node : restoring) {
        if (!node->op.isTensorFlow("Assign") && !node->op.isTensorFlow("AssignVariableOp"))
            continue;
        if (const auto name = savedNameOf(node->inputs[1]))
            names.try_emplace(throughIdentities(node->inputs[0]).node->id, *name);
    }
    return names;
}

/// Adds an import of the saved entries after the table, for all its users to wait for. Returns false if the
/// checkpoint lacks them; an empty table would give wrong answers, not an error.
bool restoreTable(Graph &graph, const Node &savedImport, Checkpoint &checkpoint)
{
    const Value table = savedImport.inputs[0];
    std::vector<Node *> added;
    for (const int input : {1, 2}) {
        const auto name = savedNameOf(savedImport.inputs[input]);
        const Tensor entries = name ? checkpoint.read(name->tensor, name->slice) : Tensor();
        if (!entries || table.node->parent != &graph.root())
            return false;
        added.push_back(
            &makeConstant(graph, table.node->name + (input == 1 ? "/saved_keys" : "/saved_values"), entries));
    }
    added.push_back(&makeTensorFlowNode(graph, savedImport.op.name(), table.node->name + "/restore",
                                        {table, added[0]->output(), added[1]->output()}));

    std::vector<Node *> &nodes = graph.root().nodes;
    const Captures captures(graph.root());
    for (Node *user : nodes) {
        if (std::ranges::count(user->inputs, table) + std::ranges::count(captures.of(*user), table) > 0)
            user->controlInputs.push_back(added.back());
    }
    for (Node *node : added) {
        node->origins = {node->id};
        node->parent = &graph.root();
    }
    nodes.insert(std::ranges::find(nodes, table.node) + 1, added.begin(), added.end());
    return true;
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
    const auto restoring = restoreOp ? nodesRunBy(*restoreOp, graph.idLimit()) : std::vector<const Node *>();
    std::map<NodeId, SavedName> names = savedNames(restoring);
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
    for (const Node *node : restoring) {
        const bool isImport =
            node->op.isTensorFlow("LookupTableImportV2") || node->op.isTensorFlow("LookupTableImport");
        if (isImport && savedNameOf(node->inputs[1]) && !restoreTable(graph, *node, checkpoint))
            throw Error({.node = node->inputs[0].node->name,
                         .cause = "The checkpoint does not hold this table's entries.",
                         .remedy = "Use the checkpoint that was saved with this graph."});
    }
    return missing;
}

} // namespace switchyard
