#include "core/pipeline/phase.h"

#include "core/support/context.h"

namespace switchyard {

std::string_view describePhase(Phase phase)
{
    constexpr std::string_view descriptions[] = {
        "reading",          "pruning", "structuring loops", "structuring conds", "folding",
        "lowering to ONNX", "writing", "verifying",         "drawing",           "running"};
    return descriptions[static_cast<int>(phase)];
}

void announcePhase(Phase phase)
{
    if (const auto &onPhase = currentContext().onPhase)
        onPhase(phase);
}

} // namespace switchyard
