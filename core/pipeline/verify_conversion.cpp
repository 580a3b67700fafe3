#include "core/pipeline/verify_conversion.h"

#include "core/pipeline/save_model.h"

namespace switchyard {
namespace {

bool roundsAtOtherSteps(const Conversion &conversion, Stage stage)
{
    const auto fuses = [](const Rewrite &rewrite) {
        return rewrite.kind == RewriteKind::Combined || rewrite.kind == RewriteKind::FusedRecurrence;
    };
    return (stage >= Stage::After && std::ranges::any_of(conversion.rewrites, fuses))
           || std::ranges::any_of(conversion.reportOf(stage).rewrites(), fuses);
}

} // namespace

Verdict verifyStage(const Conversion &conversion, Stage stage, VerifyOptions options)
{
    options.secondName = stageName(stage);
    if (!options.tolerance && roundsAtOtherSteps(conversion, stage))
        options.tolerance = SaveOptions().tolerance;
    // A lowered node shares its origin with the nodes that lead up to it, but not its name.
    options.areStages = definitionOf(stage).keepsIds;
    return verifyGraphs(conversion.before(), conversion.graph(stage), options);
}

Verdict verifyModels(const Conversion &first, const Conversion &second, VerifyOptions options)
{
    options.areStages = false;
    options.mayDifferInPrecision = true;
    return verifyGraphs(first.before(), second.before(), options);
}

} // namespace switchyard
