#include "core/pipeline/verify_conversion.h"

namespace switchyard {

Verdict verifyStage(const Conversion &conversion, Stage stage, VerifyOptions options)
{
    options.secondName = stageName(stage);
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
