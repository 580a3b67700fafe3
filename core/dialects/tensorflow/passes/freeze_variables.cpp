#include "core/analysis/effects.h"
#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

/// The node that does to a constant what `reader` does to a variable; null if it reads a ref as any tensor.
Node *makeConstantReader(Graph &graph, GraphEdit &edit, const Node &reader, Value value)
{
    const std::string &op = reader.op.name();
    if (op == "ReadVariableOp")
        return &makeIdentity(graph, reader.name, value);
    if (op == "VarIsInitializedOp" || op == "IsVariableInitialized")
        return &makeConstant(graph, reader.name, Tensor::scalar(true));
    if (op == "DisableCopyOnRead")
        return &makeTensorFlowNode(graph, "NoOp", reader.name, {});
    if (op == "VariableShape")
        return &makeTensorFlowNode(graph, "Shape", reader.name, {value}, {{"out_type", reader.outputs[0].dtype}});
    if (op == "ResourceGatherNd")
        return &makeTensorFlowNode(graph, "GatherNd", reader.name, {value, reader.inputs[1]});
    if (op != "ResourceGather")
        return nullptr;
    const auto batchDims = reader.attributeOr<int64_t>("batch_dims", 0);
    const Node &axis = edit.insertBefore(
        reader, makeConstant(graph, reader.name + "/axis", Tensor::scalar(static_cast<int32_t>(batchDims))));
    return &makeTensorFlowNode(graph, "GatherV2", reader.name, {value, reader.inputs[1], axis.output()},
                               {{"batch_dims", batchDims}});
}

bool canFreeze(const VariableUses &variable, const Effects &effects)
{
    const auto passesOnInFrame = [&](const Node *user) {
        return effects.isUnstructured(*user) && !isRef(user->inputs[0]) && user->outputCount() > 0
               && isHandle(user->outputs[0].dtype);
    };
    return variable.savedValue() && !variable.mayChange && std::ranges::none_of(variable.users, passesOnInFrame);
}

void freeze(Graph &graph, GraphEdit &edit, const VariableUses &variable, PassReport &report)
{
    const Tensor &saved = *variable.savedValue();
    Rewrite rewrite = {.kind = RewriteKind::FrozeVariable,
                       .subject = variable.nodes[0]->name,
                       .summary = typeText(saved.dtype(), saved.dims()),
                       .reason = "Nothing that runs writes it, so its saved value is a constant."};
    const auto replace = [&](Node &old, Node &with) {
        edit.replaceNode(old, with);
        rewrite.removed.push_back(old.id);
        rewrite.added.push_back(with.id);
    };
    for (Node *node : variable.nodes)
        replace(*node, makeConstant(graph, node->name, saved));
    for (Node *user : variable.users) {
        if (roleOf(*user) == Role::Identity) {
            // It now passes on the value, where it may have passed on the handle.
            for (Value &input : user->inputs)
                input = edit.resolve(input);
            user->attributes.erase("T");
            applySignature(*user);
        } else if (Node *reader = makeConstantReader(graph, edit, *user, edit.resolve(user->inputs[0]))) {
            replace(*user, *reader);
        }
    }
    report.add(std::move(rewrite));
}

} // namespace

bool freezeVariables(Graph &graph, PassContext &context)
{
    const std::vector<VariableUses> variables = findVariableUses(graph);
    if (variables.empty())
        return false;
    const Effects effects(graph);
    GraphEdit edit(graph);
    for (const VariableUses &variable : variables) {
        if (canFreeze(variable, effects))
            freeze(graph, edit, variable, context.report);
    }
    return edit.commit();
}

} // namespace switchyard
