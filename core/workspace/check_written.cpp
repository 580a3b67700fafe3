#include "core/workspace/check_written.h"

#include "core/debug/verify.h"
#include "core/passes/infer_types.h"
#include "core/passes/interface.h"
#include "core/support/text.h"
#include "core/workspace/phase.h"

namespace switchyard {

Diagnostics checkWrittenFile(const Conversion &conversion, const std::filesystem::path &path, const Feeds &feeds,
                             const std::stop_token &stop)
{
    announcePhase(Phase::Verifying);
    Graph written = readModelFile(path, {.opDefinitions = conversion.options.opDefinitions}, stop).graph;
    chooseOutputs(written, conversion.after().outputNames);
    inferTypes(written, stop);
    VerifyOptions options = {.secondName = "the written file", .areStages = false};
    if (!feeds.empty())
        options.feeds = {feeds};
    const Verdict verdict = verifyGraphs(conversion.before(), written, options, stop);
    if (std::optional<Diagnostic> problem = verdict.problem()) {
        problem->remedy += problem->remedy.empty() ? "Nothing was written." : " Nothing was written.";
        throw Error(*problem);
    }
    if (verdict.unreached.empty() || !conversion.options.pins.empty())
        return {};
    return {{.cause = "No input that was tried reached " + quotedList(verdict.unreached) + ".",
             .remedy = "To check those too, run switchyard verify with a --feed that does."}};
}

} // namespace switchyard
