#include "core/dialects/tensorflow/passes/rotate_loop.h"

#include "core/analysis/effects.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/graph_edit.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

Node &callCopyOf(Graph &graph, const Region &condition, const Values &arguments)
{
    Node &call = makeControlNode(graph, "StatefulPartitionedCall", condition.owner->name + "/test");
    call.origins = condition.owner->origins;
    Region &function = graph.addRegion(call, RegionKind::Call);
    function.sourceName = condition.sourceName.empty() ? condition.label() : condition.sourceName;
    const NodeCopies copies = copyNodes(graph, condition.nodes);
    const auto copyOf = [&copies](Node *node) { return valueOr(copies, node->id, node); };
    const auto translate = [&](Value &value, const Region &) {
        const bool isArgument = value.node->isParameter() && value.node->parent == &condition;
        value = isArgument ? arguments[parameterIndex(*value.node)] : copyOf(value.node)->output(value.index);
    };
    for (Node *node : condition.nodes)
        function.append(*copyOf(node));
    for (Node *node : nodesWithin(function))
        forEachUse(*node, translate);
    translate(function.results.emplace_back(condition.results[0]), function);
    function.controlResults = transformed(condition.controlResults, copyOf);
    call.outputs = {condition.results[0].type()};
    return call;
}

} // namespace

void rotateLoop(Graph &graph, Node &loop, PassReport &report)
{
    Region &condition = *loop.regions[0];
    Region &body = *loop.regions[1];
    const Effects effects(graph);
    Node &firstTest = callCopyOf(graph, condition, {loop.inputs.begin(), loop.inputs.end()});
    forEachDependency(loop, effects.captures(), [&](Node &source) {
        if (source.parent == loop.parent && !source.isParameter() && effects.follows(source, Effects::UsesState))
            firstTest.controlInputs.push_back(&source);
    });
    Node &nextTest = callCopyOf(graph, condition, body.results);
    nextTest.controlInputs =
        filtered(body.nodes, [&](const Node *node) { return effects.has(*node, Effects::UsesState); });
    body.append(nextTest);
    body.results.push_back(nextTest.output());

    report.add({.kind = RewriteKind::Combined,
                .subject = loop.name,
                .summary = "tested at the end of its body",
                .reason = "Its condition writes a variable, but a condition can hand no value on.",
                .removed = transformed(nodesWithin(condition), &Node::id),
                .added = {loop.id}});
    for (Node *node : std::exchange(condition.nodes, {}))
        markRemoved(*node);
    condition.controlResults.clear();
    for (Region *region : loop.regions)
        graph.addParameter(*region, "goes_on", firstTest.outputs[0]).origins = loop.origins;
    condition.results = {condition.parameters.back()->output()};
    loop.inputs.push_back(firstTest.output());
    loop.outputs.push_back(firstTest.outputs[0]);
    if (!loop.outputNames.empty())
        loop.outputNames.emplace_back();
    GraphEdit edit(graph);
    edit.insertBefore(loop, firstTest);
    edit.commit();
}

} // namespace switchyard
