#include "core/analysis/value_analysis.h"
#include "core/exec/expansion.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/simplify/splice.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

/// Gives the node a last region with a copy of its expansion, which reads the node's own inputs.
void attachExpansion(Graph &graph, Node &node, const std::vector<NodeFacts> &facts)
{
    Tensors known;
    Values given;
    for (const Value &input : node.inputs) {
        const Tensor *constant = input ? facts[input.node->id].constant(input.index) : nullptr;
        known.push_back(constant ? *constant : Tensor());
        if (input)
            given.push_back(input);
    }
    const Expansion expansion(node, std::move(known), graph.opset);
    const Region &root = expansion.graph.root();
    const std::vector<Node *> steps(root.nodes.begin() + std::ssize(given), root.nodes.end());
    const NodeCopies copies = copyNodes(graph, steps);
    Region &region = graph.addRegion(node, RegionKind::Call);
    for (const Node *step : steps)
        region.append(*copies.at(step->id));
    for (int index = 0; const Value &result : root.results) {
        const bool isCopied = copies.contains(result.node->id);
        region.results.push_back(isCopied ? copies.at(result.node->id)->output(result.index) : result);
        if (isCopied)
            region.results.back().node->nameOutput(result.index, node.output(index).name());
        ++index;
    }
    // The expansion's inputs are its first nodes, so their ids count from 0.
    const auto readGiven = [&](Value &value, const Region &) {
        value = value.node->parent == &root ? given[value.node->id] : value;
    };
    for (Node *user : nodesWithin(region))
        forEachUse(*user, readGiven);
    forEachUse(node, readGiven);
}

} // namespace

bool inlineExpansions(Graph &graph, PassContext &context, const std::function<bool(OpId)> &lacks)
{
    const std::vector<NodeFacts> facts = analyzeValues(graph, Evaluation::ForShapes);
    std::vector<Node *> expanded;
    std::vector<Refusal> refusals;
    for (Node *node : nodesWithin(graph.root())) {
        if (!opOf(*node).expand || !lacks(node->op))
            continue;
        try {
            attachExpansion(graph, *node, facts);
            expanded.push_back(node);
        } catch (const Error &error) {
            std::string cause = error.diagnostic().cause;
            cause.resize(cause.size() - (cause.ends_with('.') ? 1 : 0));
            refusals.push_back({node->id, node->name, node->op.name(), cause, error.diagnostic().remedy});
        }
    }
    if (expanded.empty()) {
        std::ranges::move(refusals, std::back_inserter(context.report.refusals));
        return false;
    }
    const Effects effects(graph);
    GraphEdit edit(graph);
    for (Node *node : expanded) {
        Region &region = *node->regions.back();
        Rewrite &rewrite = context.report.add({.kind = RewriteKind::Lowered,
                                               .subject = node->name,
                                               .summary = counted(std::ssize(region.nodes), "node"),
                                               .reason = "The runtime lacks " + node->op.name() + ".",
                                               .removed = {node->id}});
        rewrite.added = splice(graph, edit, effects, *node, &region, region.results);
    }
    edit.commit();
    // An expansion may use other ops that the runtime lacks. The last round reports the refusals.
    inlineExpansions(graph, context, lacks);
    return true;
}

} // namespace switchyard
