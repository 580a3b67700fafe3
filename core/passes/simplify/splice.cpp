#include "core/passes/simplify/splice.h"

#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/text.h"

#include <utility>

namespace switchyard {
namespace {

/// Whether the node must inherit its owner's control edges, because none of its inputs will inherit them.
bool needsOwnWaits(const Node &node)
{
    const auto holdsBack = [&node](Value input) {
        return input && input.node->parent == node.parent && !input.node->isParameter()
               && roleOf(*input.node) != Role::Constant && input.node->regions.empty();
    };
    return roleOf(node) != Role::Constant && std::ranges::none_of(node.inputs, holdsBack);
}

} // namespace

std::vector<NodeId> splice(Graph &graph, GraphEdit &edit, const Effects &effects, Node &owner, Region *region,
                           Values results)
{
    std::vector<NodeId> moved;
    std::vector<Node *> waits = owner.controlInputs;
    if (region) {
        for (Node *node : region->nodes) {
            if (needsOwnWaits(*node))
                std::ranges::copy(owner.controlInputs, std::back_inserter(node->controlInputs));
            if (effects.has(*node, Effects::UsesSharedState) && !effects.has(*node, Effects::Acts))
                waits.push_back(node);
        }
        std::ranges::copy(std::exchange(region->controlResults, {}), std::back_inserter(waits));
        // Where a function's names are its own, its users expect the caller's in front.
        const bool addPrefix = !graph.dialect->rules.namesValues && !region->sourceName.empty();
        for (Node *node : std::exchange(region->nodes, {})) {
            if (addPrefix)
                node->name = owner.name + "/" + node->name;
            moved.push_back(edit.insertBefore(owner, *node).id);
        }
    }
    for (int i = 0; i < owner.outputCount(); ++i) {
        if (!waits.empty()) {
            results[i] = edit.insertBefore(owner, makeIdentity(graph, owner.name + "/result", results[i])).output();
            results[i].node->controlInputs = waits;
        }
        edit.replace(owner.output(i), results[i]);
    }
    edit.replaceControl(owner, std::move(waits));
    edit.remove(owner);
    return moved;
}

void waitForWrites(const Effects &effects, Node &owner)
{
    if (!effects.has(owner, Effects::UsesSharedState))
        return;
    std::vector<Node *> waits;
    forEachDependency(owner, effects.captures(), [&](Node &source) {
        if (source.parent == owner.parent && effects.follows(source, Effects::UsesSharedState))
            waits.push_back(&source);
    });
    std::ranges::copy(waits, std::back_inserter(owner.controlInputs));
}

bool inlineCalls(Graph &graph, PassContext &context)
{
    std::vector<Node *> calls = nodesWithin(graph.root());
    std::erase_if(calls, [](const Node *node) { return roleOf(*node) != Role::Call; });
    if (calls.empty())
        return false;
    const Effects effects(graph);
    GraphEdit edit(graph);
    for (Node *call : calls) {
        if (effects.isUnstructured(*call))
            continue;
        Region &function = *call->regions[0];
        // A function that still holds Switches must keep its dead tensors to itself.
        if (std::ranges::any_of(function.nodes, [&](const Node *node) { return effects.isUnstructured(*node); }))
            continue;
        Rewrite &rewrite = context.report.add(
            Rewrite{.kind = RewriteKind::InlinedCall,
                    .subject = call->name,
                    .summary = counted(std::ssize(function.nodes), "node"),
                    .reason = "The nodes of the function '" + function.sourceName + "' took its place.",
                    .removed = {call->id}});
        rewrite.moved = splice(graph, edit, effects, *call, &function, function.results);
    }
    return edit.commit();
}

} // namespace switchyard
