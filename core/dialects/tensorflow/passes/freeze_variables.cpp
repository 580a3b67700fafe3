#include "core/analysis/effects.h"
#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/dialects/tensorflow/passes/variable_values.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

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
            retypeIdentity(edit, *user);
        } else if (Node *reader = restateRead(graph, edit, *user, edit.resolve(user->inputs[0]))) {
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
