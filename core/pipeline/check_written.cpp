#include "core/pipeline/check_written.h"

#include "core/analysis/infer_types.h"
#include "core/compare/verify.h"
#include "core/graph/walk.h"
#include "core/pipeline/phase.h"

namespace switchyard {
namespace {

/// A branch that a pin or a constant rules out is not in the written file, so it needs no check.
void forgetFoldedParts(Verdict &verdict, const Graph &after)
{
    std::set<NodeId> kept;
    for (const Node *node : nodesWithin(after.root())) {
        if (!node->regions.empty() || isDataflowControl(roleOf(*node)))
            kept.insert(node->origins.begin(), node->origins.end());
    }
    std::erase_if(verdict.unreached, [&kept](const ControlPart &part) { return !kept.contains(part.node); });
}

} // namespace

Diagnostics checkWrittenFile(const Conversion &conversion, const std::filesystem::path &path,
                             const std::vector<Feeds> &trials)
{
    announcePhase(Phase::Verifying);
    Graph written = readModelFile(path, {.opDefinitions = conversion.options.opDefinitions}).graph;
    inferTypes(written);
    const VerifyOptions options = {.firstName = "the model",
                                   .secondName = "the written file",
                                   .areStages = false,
                                   .feeds = trials,
                                   .mustCompute = false};
    Verdict verdict = verifyGraphs(conversion.before(), written, options);
    if (std::optional<Diagnostic> problem = verdict.problem()) {
        problem->remedy += problem->remedy.empty() ? "Nothing was written." : " Nothing was written.";
        throw Error(*problem);
    }
    forgetFoldedParts(verdict, conversion.after());
    // Made-up inputs often fail to suit a model, which matters only if something went unchecked for it.
    if (verdict.unreached.empty())
        verdict.skipped.clear();
    return caveatsOf(verdict);
}

} // namespace switchyard
