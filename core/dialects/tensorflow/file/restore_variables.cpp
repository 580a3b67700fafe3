#include "core/dialects/tensorflow/file/restore_variables.h"

#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

constexpr const char *useOwnCheckpoint = "Put the checkpoint that was saved with this graph beside it.";

bool readsCheckpoint(const Node *node)
{
    return isTensorFlowOp(*node, "RestoreV2");
}

bool assigns(const Node &node)
{
    return isTensorFlowOp(node, "Assign") || isTensorFlowOp(node, "AssignVariableOp");
}

/// `value` is no tensor if the checkpoint lacks it.
void restore(Node &variable, const Tensor &value, Restoration &restoration)
{
    if (!value)
        return restoration.missing.push_back(variable.name);
    const DType dtype = variable.attributeOr("dtype", value.dtype());
    const Shape shape = variable.attributeOr("shape", Shape());
    // Old graphs write an unknown shape as an empty one.
    if (dtype != value.dtype() || (shape.rank() > 0 && !shape.admits(value.dims())))
        throw Error({.node = variable.name,
                     .cause = fmt::format("The variable is {}{}, but the checkpoint has {}{}.", dtypeName(dtype),
                                          toString(shape), dtypeName(value.dtype()), toString(value.dims())),
                     .remedy = useOwnCheckpoint});
    variable.attributes.set(savedValueAttribute, value);
}

void readOutputs(Node &reader, Checkpoint *checkpoint, LoadingPhase &phase)
{
    std::vector<std::string> lacking;
    for (int index = 0; index < reader.outputCount(); ++index) {
        throwIfStopped();
        const auto name = constantString(reader.inputs[1], index);
        const auto slice = constantString(reader.inputs[2], index);
        if (Tensor value = checkpoint && name && slice ? checkpoint->read(*name, *slice) : Tensor())
            phase.given[{reader.id, index}] = std::move(value);
        else
            lacking.push_back(name.value_or(reader.output(index).name()));
    }
    if (!lacking.empty())
        markLoadFailure(reader, {.cause = checkpoint ? "The checkpoint has no " + quotedList(lacking) + "."
                                                     : "The checkpoint cannot be read.",
                                 .remedy = useOwnCheckpoint});
}

/// Returns false if the assignment does more than copy a tensor of the checkpoint into a variable.
bool copyTensor(const Node &assignment, Restoration &restoration)
{
    Node &variable = *throughIdentities(assignment.inputs[0]).node;
    const Value source = throughIdentities(assignment.inputs[1]);
    if (roleOf(variable) != Role::Variable || !readsCheckpoint(source.node))
        return false;
    const auto found = restoration.rest.given.find({source.node->id, source.index});
    restore(variable, found == restoration.rest.given.end() ? Tensor() : found->second, restoration);
    return true;
}

} // namespace

Restoration restoreVariables(Graph &graph, Node *restoreOp, Checkpoint *checkpoint)
{
    const std::vector<Node *> restoring = restoreOp ? nodesRunBy(graph, {restoreOp}) : std::vector<Node *>();
    Restoration restoration;
    if (std::ranges::none_of(restoring, readsCheckpoint)) {
        for (Node *node : nodesWithin(graph.root())) {
            throwIfStopped();
            if (checkpoint && roleOf(*node) == Role::Variable)
                restore(*node, checkpoint->read(node->name, ""), restoration);
        }
        return restoration;
    }
    for (Node *node : restoring) {
        if (readsCheckpoint(node))
            readOutputs(*node, checkpoint, restoration.rest);
    }
    for (const Node *node : restoring) {
        if (readsCheckpoint(node) || (assigns(*node) && (copyTensor(*node, restoration) || !checkpoint)))
            restoration.rest.skipped.push_back(node->id);
        else if (takesResource(node))
            restoration.rest.ops = {restoreOp->id};
    }
    return restoration;
}

void restoreOriginalsOfCopies(Graph &graph)
{
    for (const Node *node : graph.root().nodes) {
        if (!assigns(*node) || !isTensorFlowOp(*node->inputs[1].node, "ReadVariableOp"))
            continue;
        const Attribute *saved = node->inputs[0].node->attributes.find(savedValueAttribute);
        Node &original = *node->inputs[1].node->inputs[0].node;
        if (saved && roleOf(original) == Role::Variable && !original.attributes.find(savedValueAttribute))
            original.attributes.set(savedValueAttribute, *saved);
    }
}

} // namespace switchyard
