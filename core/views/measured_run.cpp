#include "core/views/measured_run.h"

#include "core/analysis/liveness.h"
#include "core/compare/made_inputs.h"
#include "core/support/ranges.h"
#include "core/views/workspace_feeds.h"

namespace switchyard {

MeasuredRun measureStage(const Conversion &conversion, Stage stage, const Workspace &workspace)
{
    // What a target would refuse still runs here.
    requireNoRefusals(conversion, stage == Stage::Fitted ? Stage::After : stage);
    const Graph &graph = conversion.graph(stage);
    Feeds feeds = feedsAfterCuts(workspace, conversion);
    std::vector<std::string> unfed = transformed(Liveness(graph, feeds).unfedInputs(), &GraphInput::name);
    if (!unfed.empty())
        feeds = makeWorkingFeeds(graph, feeds).feeds;
    return {measureRun(graph, feeds), std::move(unfed)};
}

} // namespace switchyard
