#include "core/passes/flatten/scalar_conditions.h"

#include "core/graph/walk.h"
#include "core/passes/flatten/emitter.h"

namespace switchyard {
namespace {

bool lacksRank0(Value value)
{
    return value && value.type().shape.rank() != 0;
}

/// A new parameter takes its place, since the file's declaration of the old one no longer holds.
void makeScalar(Emitter &emit, Region &body, Node *parameter)
{
    if (!parameter || !lacksRank0(parameter->output()))
        return;
    Node &scalar =
        emit.graph().addParameter(body, parameter->name + "/scalar", {parameter->outputs[0].dtype, Shape::scalar()});
    scalar.origins = parameter->origins;
    body.parameters.pop_back();
    body.parameters[parameterIndex(*parameter)] = &scalar;
    const std::vector<Node *> nodes = std::exchange(body.nodes, {});
    emit.moveTo(body, *parameter);
    const Value vector = emit.stack({scalar.output()});
    body.nodes.insert(body.nodes.end(), nodes.begin(), nodes.end());
    const auto replace = [&](Value &value, const Region &) { value = value.node == parameter ? vector : value; };
    for (Node *node : nodesWithin(body))
        forEachUse(*node, replace);
    forEachUse(*body.owner, replace);
    markRemoved(*parameter);
}

} // namespace

bool makeConditionsScalar(Graph &graph, PassContext &context)
{
    Emitter emit(graph);
    bool hasChanged = false;
    for (Region *region : regionsWithin(graph.root())) {
        for (Node *node : std::exchange(region->nodes, {})) {
            const LoopForm form = loopForm(*node);
            emit.moveTo(*region, *node);
            if (roleOf(*node) == Role::If && lacksRank0(node->inputs[0]))
                node->inputs[0] = emit.idioms.truthOf(emit, node->inputs[0]);
            for (int index = 0; index < form.firstInput; ++index) {
                if (lacksRank0(node->inputs[index]))
                    node->inputs[index] = emit.asScalar(node->inputs[index]);
            }
            region->append(*node);
            if (form.body) {
                makeScalar(emit, *form.body, form.iterationParameter);
                makeScalar(emit, *form.body, form.conditionParameter);
            }
            if (Region *tester = form.nextCondition ? form.body : form.condition;
                tester && lacksRank0(tester->results[0])) {
                emit.moveTo(*tester, *node);
                tester->results[0] = emit.idioms.truthOf(emit, tester->results[0]);
            }
            if (std::vector<NodeId> added = emit.takeAdded(); !added.empty()) {
                hasChanged = true;
                context.report.add({.kind = RewriteKind::Lowered,
                                    .subject = node->name,
                                    .summary = "scalar condition",
                                    .reason = "The runtime wants a condition of rank 0.",
                                    .added = std::move(added)});
            }
        }
    }
    return hasChanged;
}

} // namespace switchyard
