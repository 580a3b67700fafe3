#include "core/passes/flatten/failing_branches.h"

#include "core/analysis/deciding_inputs.h"
#include "core/analysis/node_analysis.h"
#include "core/ops/op.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/simplify/splice.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// Returns the nodes that it moved.
std::vector<NodeId> keepBranch(Graph &graph, NodeId id, size_t branch)
{
    const Effects effects(graph);
    GraphEdit edit(graph);
    Node &conditional = *graph.find(id);
    Region &kept = *conditional.regions[branch];
    waitForWrites(effects, conditional);
    std::vector<NodeId> moved = splice(graph, edit, effects, conditional, &kept, kept.results);
    edit.commit();
    return moved;
}

/// The name of a node that every run needs, and that refuses the types of its inputs; "" if there is none.
std::string findFailingNode(Graph &graph)
{
    std::vector<NodeFacts> facts = analyzeValues(graph, Evaluation::ForShapes);
    for (Node *node : graph.root().nodes) {
        const auto &rule = opOf(*node).infer;
        if (rule && node->regions.empty() && !applyRule(rule, *node, facts))
            return node->name;
    }
    return {};
}

bool mayVaryInRank(const Node &conditional)
{
    return std::ranges::any_of(conditional.outputs, [](const ValueType &type) { return !type.shape.hasRank(); });
}

std::string findFailureAfter(const Graph &graph, NodeId conditional, size_t branch)
{
    Graph trial = graph.clone();
    PassContext unreported;
    keepBranch(trial, conditional, branch);
    simplify(trial, unreported);
    return findFailingNode(trial);
}

} // namespace

bool dropFailingBranches(Graph &graph, PassContext &context, Flattening &flattening)
{
    const Effects effects(graph);
    for (const Node *node : graph.root().nodes) {
        if (roleOf(*node) != Role::If || effects.isUnstructured(*node) || !flattening.isRefused(*node)
            || Flattening::isTrip(*node) || !mayVaryInRank(*node) || flattening.subjectOf(*node).isKnownToRun)
            continue;
        flattening.subjectOf(*node).isKnownToRun = true;
        const std::vector<DecidingInput> deciding = findDecidingInputs(graph, *node);
        if (deciding.empty() || !std::ranges::all_of(deciding, &DecidingInput::shapeOnly))
            continue;
        const std::string failures[] = {findFailureAfter(graph, node->id, 0), findFailureAfter(graph, node->id, 1)};
        if (failures[0].empty() == failures[1].empty())
            continue;
        flattening.subjectOf(*node).isKnownToRun = false;
        const size_t kept = failures[0].empty() ? 0 : 1;
        const Region &other = *node->regions[1 - kept];
        Rewrite rewrite = {.kind = RewriteKind::FoldedBranch,
                           .subject = node->name,
                           .summary = node->regions[kept]->label() + " kept",
                           .reason = fmt::format("After its {} branch, '{}' would fail in every run.", other.label(),
                                                 failures[1 - kept]),
                           .removed = transformed(nodesWithin(other), &Node::id)};
        rewrite.removed.push_back(node->id);
        rewrite.moved = keepBranch(graph, node->id, kept);
        context.report.add(std::move(rewrite));
        return true;
    }
    return false;
}

} // namespace switchyard
