#include "core/exec/expansion.h"
#include "core/graph/refusal_text.h"
#include "core/graph/walk.h"
#include "core/passes/simplify/graft.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

namespace switchyard {

bool inlineExpansions(Graph &graph, PassContext &context, const std::function<bool(OpId)> &lacks)
{
    const std::vector<Node *> lacking = filtered(
        nodesWithin(graph.root()), [&lacks](const Node *node) { return opOf(*node).expand && lacks(node->op); });
    if (lacking.empty())
        return false;
    // The graph's own shapes may say more than inference can, so a copy is analysed.
    Graph analysed = graph.clone();
    const std::vector<NodeFacts> facts = analyzeValues(analysed, Evaluation::ForShapes);
    std::vector<Refusal> refusals;
    GraphEdit edit(graph);
    for (Node *node : lacking) {
        try {
            const Expansion expansion(*node, knownInputsOf(*node, facts), graph.opset);
            const std::vector<NodeId> added =
                graftInPlaceOf(graph, edit, *node, expansion.graph, expansion.graph.root().results);
            context.report.add({.kind = RewriteKind::Lowered,
                                .subject = node->name,
                                .summary = counted(std::ssize(added), "node"),
                                .reason = "The runtime lacks " + node->op.name() + ".",
                                .removed = {node->id},
                                .added = added});
        } catch (const Error &error) {
            refusals.push_back(refusalOf(*node, error));
        }
    }
    if (!edit.commit()) {
        std::ranges::move(refusals, std::back_inserter(context.report.refusals));
        return false;
    }
    // An expansion may use other ops that the runtime lacks. The last round reports the refusals.
    inlineExpansions(graph, context, lacks);
    return true;
}

} // namespace switchyard
