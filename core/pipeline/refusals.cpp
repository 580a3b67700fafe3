#include "core/pipeline/refusals.h"

#include "core/graph/refusal_text.h"

namespace switchyard {

Diagnostic StageRefusals::message() const
{
    if (misfits.empty() || unlowered.empty())
        return misfits.empty() ? describeRefusals(unlowered) : describeMisfits(misfits);
    const Diagnostic first = describeRefusals(unlowered);
    const Diagnostic second = describeMisfits(misfits);
    return {.cause = first.cause + " " + second.cause,
            .remedy = second.remedy.empty() ? first.remedy : second.remedy + " " + first.remedy};
}

StageRefusals refusalsOf(const Conversion &conversion, Stage stage)
{
    StageRefusals sorted;
    for (const Refusal &refusal : conversion.reportOf(stage).refusals) {
        // Lowering makes every node anew, so what it refused is no longer there under that id.
        const Graph &graph = conversion.graph(stage);
        const bool isMisfit = graph.dialect == conversion.after().dialect || graph.find(refusal.node);
        (isMisfit ? sorted.misfits : sorted.unlowered).push_back(refusal);
    }
    return sorted;
}

} // namespace switchyard
