#include "core/passes/pass.h"

#include "core/ops/verifier.h"
#include "core/support/context.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

void verifyAfter(const Pass &pass, const Graph &graph, const PassReport &report)
{
    try {
        checkWellFormed(graph);
        for (const Rewrite &rewrite : report.rewrites()) {
            for (const NodeId id : rewrite.removed) {
                if (const Node *node = graph.find(id))
                    throw Error({.node = node->name, .cause = "It is recorded as removed, but is still there."});
            }
        }
    } catch (const Error &error) {
        throw std::logic_error(fmt::format("Internal error after the pass '{}': {}", pass.name, error.what()));
    }
}

} // namespace

bool runPasses(std::span<const Pass> passes, Graph &graph, PassContext &context)
{
    bool changed = false;
    for (const Pass &pass : passes) {
        throwIfStopped();
        if (!pass.run(graph, context))
            continue;
        changed = true;
        if (context.verifiesPasses)
            verifyAfter(pass, graph, context.report);
    }
    return changed;
}

bool repeatPasses(std::span<const Pass> passes, Graph &graph, PassContext &context)
{
    // Each round settles whole chains, so real models take two or three.
    constexpr int maxRounds = 32;
    int changeCount = 0;
    // A pass need not look again at a graph that has not changed since it last did.
    std::map<std::string_view, int> changesSeen;
    for (int round = 0, countBefore = -1; round < maxRounds && changeCount > countBefore; ++round) {
        countBefore = changeCount;
        for (const Pass &pass : passes) {
            if (int &seen = changesSeen.try_emplace(pass.name, -1).first->second; seen < changeCount)
                seen = changeCount += runPasses({&pass, 1}, graph, context) ? 1 : 0;
        }
    }
    return changeCount > 0;
}

} // namespace switchyard
