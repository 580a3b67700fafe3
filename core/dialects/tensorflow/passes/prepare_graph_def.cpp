#include "core/dialects/tensorflow/passes/prepare_graph_def.h"

#include "core/analysis/deciding_inputs.h"
#include "core/analysis/effects.h"
#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/ops/advice.h"
#include "core/ops/node_factory.h"

#include <fmt/format.h>

#include <ranges>
#include <utility>

namespace switchyard {
namespace {

/// A session runs only what its fetches reach.
void attachEffectsToOutputs(Graph &graph)
{
    Region &root = graph.root();
    const LocalCaptures captures(root);
    std::vector<bool> isReached(graph.idLimit());
    for (const Value &result : root.results)
        isReached[result.node->id] = true;
    std::vector<bool> isEffect(graph.idLimit());
    for (const Node *effect : std::exchange(root.controlResults, {}))
        isEffect[effect->id] = true;
    std::vector<Node *> loose;
    for (Node *node : root.nodes | std::views::reverse) {
        if (isEffect[node->id] && !isReached[node->id])
            isReached[loose.emplace_back(node)->id] = true;
        if (isReached[node->id])
            forEachDependency(*node, captures, [&](const Node &source) { isReached[source.id] = true; });
    }
    for (Value &result : loose.empty() ? std::span<Value>() : root.results) {
        Node &identity = makeIdentity(graph, result.node->name + "/after_effects", result);
        identity.controlInputs = loose;
        identity.origins = result.node->origins;
        root.append(identity);
        result = identity.output();
    }
}

void requireRefsAreVariables(const Graph &graph)
{
    for (const Node *node : nodesWithin(graph.root())) {
        if (node->inputs.empty() || !takesRef(*node, 0))
            continue;
        const Value target = node->inputs[0];
        if (isRef(target) && target.node->parent == node->parent)
            continue;
        const Remedy advice = adviceToRuleOut(graph, *node);
        throw Error({.node = node->name,
                     .cause = fmt::format("This {} writes to '{}', which {}, so TensorFlow would refuse the graph.",
                                          node->op.name(), target.name(),
                                          isRef(target) ? "a function cannot take" : "is no longer a variable"),
                     .remedy = advice.empty() ? adviceToCutAfter(*node) : advice});
    }
}

} // namespace

void prepareGraphDef(Graph &graph)
{
    PassContext ignored;
    for (const Node *node : nodesWithin(graph.root()))
        requireLoaded(*node);
    requireRefsAreVariables(graph);
    lowerGatherTree(graph, ignored);
    initializeOnFirstUse(graph);
    fillTablesOnFirstUse(graph);
    attachEffectsToOutputs(graph);
}

} // namespace switchyard
