#include "core/passes/simplify/simplify.h"

#include "core/analysis/effects.h"
#include "core/passes/simplify/prune.h"
#include "core/support/cancel.h"

namespace switchyard {

void simplify(Graph &graph, bool fold, PassReport &report, const std::stop_token &stop,
              void (*afterEachPass)(const Graph &))
{
    // Each round settles whole chains, so real models take two or three.
    constexpr int mostRounds = 32;
    const auto finish = [&](bool changed) {
        throwIfStopped(stop);
        if (changed && afterEachPass)
            afterEachPass(graph);
        return changed;
    };
    const auto dropDead = [&] {
        std::vector<NodeId> removed = prune(graph);
        if (removed.empty())
            return false;
        report.rewrites.push_back({.kind = RewriteKind::DroppedDead,
                                   .reason = "Nothing needs them any longer.",
                                   .removed = std::move(removed)});
        return finish(true);
    };

    keepEffects(graph);
    finish(inlineCalls(graph, report));
    for (int round = 0; round < mostRounds; ++round) {
        finish(dropIdentities(graph, report));
        const bool bypassed = finish(bypassUnchangedValues(graph, report, !fold));
        const bool pruned = dropDead();
        const bool frozen = finish(freezeVariables(graph, report));
        if (frozen)
            finish(dropIdentities(graph, report));
        const bool folded = fold && finish(foldConstants(graph, report, stop));
        if (frozen || folded)
            dropDead();
        else if (!bypassed && !pruned)
            return;
    }
}

} // namespace switchyard
