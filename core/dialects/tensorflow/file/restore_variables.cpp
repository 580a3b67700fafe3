#include "core/dialects/tensorflow/file/restore_variables.h"

#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/text.h"

#include <fmt/core.h>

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

void checkFits(const Node &variable, const Tensor &value)
{
    const DType dtype = variable.attributeOr("dtype", value.dtype());
    const Shape shape = variable.attributeOr("shape", Shape());
    // Old graphs write an unknown shape as an empty one.
    if (dtype != value.dtype() || (shape.rank() > 0 && !shape.admits(value.dims())))
        throw Error({.node = variable.name,
                     .cause = fmt::format("The variable is {}{}, but the checkpoint has {}{}.", dtypeName(dtype),
                                          toString(shape), dtypeName(value.dtype()), toString(value.dims())),
                     .remedy = useOwnCheckpoint});
}

class Restorer {
public:
    explicit Restorer(Checkpoint *checkpoint) : m_checkpoint(checkpoint) {}

    Restoration byName(const Graph &graph) &&
    {
        for (Node *node : nodesWithin(graph.root())) {
            throwIfStopped();
            if (m_checkpoint && roleOf(*node) == Role::Variable)
                restore(*node, m_checkpoint->read(node->name, ""));
        }
        return std::move(m_result);
    }

    Restoration byRestoreOp(const Node &restoreOp, const std::vector<Node *> &restoring) &&
    {
        LoadingPhase &rest = m_result.rest;
        for (Node *node : restoring) {
            if (readsCheckpoint(node))
                readOutputs(*node);
        }
        for (const Node *node : restoring) {
            if (readsCheckpoint(node) || (assigns(*node) && (copyTensor(*node) || !m_checkpoint)))
                rest.skipped.push_back(node->id);
            else if (takesResource(*node))
                rest.ops = {restoreOp.id};
        }
        return std::move(m_result);
    }

private:
    void restore(Node &variable, const Tensor &value)
    {
        if (!value)
            return m_result.missing.push_back(variable.name);
        checkFits(variable, value);
        variable.attributes.set(savedValueAttribute, value);
    }

    void readOutputs(Node &reader)
    {
        std::vector<std::string> lacking;
        for (int index = 0; index < reader.outputCount(); ++index) {
            throwIfStopped();
            const auto name = constantString(reader.inputs[1], index);
            const auto slice = constantString(reader.inputs[2], index);
            if (Tensor value = m_checkpoint && name && slice ? m_checkpoint->read(*name, *slice) : Tensor())
                m_result.rest.given[{reader.id, index}] = std::move(value);
            else
                lacking.push_back(name.value_or(reader.output(index).name()));
        }
        if (!lacking.empty())
            markLoadFailure(reader, {.cause = m_checkpoint ? "The checkpoint has no " + quotedList(lacking) + "."
                                                           : "The checkpoint cannot be read.",
                                     .remedy = useOwnCheckpoint});
    }

    /// Returns false if the assignment does more than copy a tensor of the checkpoint into a variable.
    bool copyTensor(const Node &assignment)
    {
        Node &variable = *throughIdentities(assignment.inputs[0]).node;
        const Value source = throughIdentities(assignment.inputs[1]);
        if (roleOf(variable) != Role::Variable || !readsCheckpoint(source.node))
            return false;
        const auto found = m_result.rest.given.find({source.node->id, source.index});
        restore(variable, found == m_result.rest.given.end() ? Tensor() : found->second);
        return true;
    }

    Checkpoint *m_checkpoint;
    Restoration m_result;
};

} // namespace

Restoration restoreVariables(Graph &graph, Node *restoreOp, Checkpoint *checkpoint)
{
    const std::vector<Node *> restoring = restoreOp ? nodesRunBy(graph, {restoreOp}) : std::vector<Node *>();
    return restoreOp && std::ranges::any_of(restoring, readsCheckpoint)
               ? Restorer(checkpoint).byRestoreOp(*restoreOp, restoring)
               : Restorer(checkpoint).byName(graph);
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
