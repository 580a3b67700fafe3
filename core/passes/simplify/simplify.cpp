#include "core/passes/simplify/simplify.h"

#include "core/analysis/effects.h"
#include "core/ops/dialect.h"
#include "core/passes/simplify/prune.h"

namespace switchyard {

bool dropDeadNodes(Graph &graph, PassContext &context)
{
    return context.report.addSweep(RewriteKind::DroppedDead, "Nothing needs them any longer.", prune(graph));
}

bool simplify(Graph &graph, PassContext &context)
{
    constexpr Pass identities = {"drop identities", dropIdentities};
    constexpr Pass dead = {"drop dead nodes", dropDeadNodes};
    std::vector<Pass> round = {identities, {"bypass unchanged values", bypassUnchangedValues}, dead};
    std::ranges::copy(graph.dialect->passes(Dialect::PassSlot::EachRound), std::back_inserter(round));
    round.insert(round.end(),
                 {identities, {"merge duplicates", mergeDuplicates}, {"fold constants", foldConstants}, dead});

    keepEffects(graph);
    runPasses({{{"inline calls", inlineCalls}}}, graph, context);
    repeatPasses(round, graph, context);
    return true;
}

} // namespace switchyard
