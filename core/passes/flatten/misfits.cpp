#include "core/passes/flatten/fit.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/flatten/runtime.h"

#include <set>

namespace switchyard {
namespace {

Remedy usualRemedyFor(const Node &node, const Runtime &runtime)
{
    if (isLoop(node))
        return Remedy("Bound the loop with {}", {Setting::MaxTrips, {node.name}, "N"})
               + Remedy(", or have the host drive it with {}.", Setting::Split);
    if (roleOf(node) == Role::If || roleOf(node) == Role::Case)
        return Remedy("Assume a branch with {}.",
                      {Setting::Take, {node.name}, roleOf(node) == Role::If ? "then" : "0"});
    if (iterates(node) || runtime.hasLists || !usesList(node))
        return Remedy("Leave such ops out with {}", Setting::Inputs) + Remedy(" or {}.", Setting::Outputs);
    return Remedy(
        "A list becomes tensors once its length is known: bound the loops that fill it, or pin sizes with {}.",
        Setting::Shape);
}

} // namespace

bool refuseMisfits(Graph &graph, PassContext &context)
{
    const Runtime &runtime = *context.runtime;
    std::set<NodeId> refused;
    for (const Refusal &refusal : context.report.refusals)
        refused.insert(refusal.node);
    for (const Node *node : nodesWithin(graph.root())) {
        // An op that could be expanded is only still here because another node stopped that pass.
        if (refused.contains(node->id) || (!refused.empty() && opOf(*node).expand && runtime.lacks(node->op)))
            continue;
        if (std::string cause = objectionTo(*node, runtime); !cause.empty())
            context.report.refusals.push_back(
                {node->id, node->name, node->op.name(), std::move(cause), usualRemedyFor(*node, runtime)});
    }
    return false;
}

} // namespace switchyard
