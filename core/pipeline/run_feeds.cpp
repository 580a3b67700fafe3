#include "core/pipeline/run_feeds.h"

#include "core/compare/made_inputs.h"
#include "core/graph/input_conditions.h"
#include "core/graph/input_index.h"
#include "core/ops/values/dataset.h"
#include "core/pipeline/dimension_conflicts.h"
#include "core/support/failure.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {

Feeds feedsForStage(const Conversion &conversion, Stage stage, const Feeds &given, std::optional<uint64_t> seed,
                    const std::function<void(Diagnostic)> &warn)
{
    // A later stage may have lost some of the inputs, and a lowered one has lost the conditions.
    namingFile(conversion.model->path.string(), [&] { requireInputConditions(conversion.before(), given); });
    const bool makesThemEarlier = seed && stage == Stage::Onnx && !inputConditionsOf(conversion.before()).empty();
    if (stage >= Stage::After)
        std::ranges::for_each(findDimensionConflicts(conversion.before(), given), warn);
    const Graph &graph = conversion.graph(stage);
    const InputIndex inputs(graph);
    Feeds feeds;
    for (const auto &[name, tensor] :
         makesThemEarlier ? makeWorkingFeeds(conversion.after(), given, *seed).feeds : given) {
        if (const GraphInput *input = inputs.meantBy(name))
            feeds[input->name] = tensor;
    }
    if (!seed)
        return feeds;
    MadeFeeds made = makeWorkingFeeds(graph, feeds, *seed);
    if (!made.suitsGraph)
        warn({.cause = "No made-up inputs that were tried suit the model.", .remedy = adviceToFeed(graph)});
    return std::move(made.feeds);
}

Diagnostics warnOfCutDatasets(const Graph &graph, const Tensors &results, const std::string &limitName)
{
    Diagnostics warnings;
    for (size_t i = 0; i < results.size(); ++i) {
        if (const auto *drawn = results[i].handleAs<DrawnDataset>(); drawn && !drawn->ending)
            warnings.push_back({.cause = fmt::format("Drawing '{}' stopped after {}.", graph.outputNames[i],
                                                     counted(drawn->elements.size(), "element")),
                                .remedy = fmt::format("Raise {} for more.", limitName)});
    }
    return warnings;
}

} // namespace switchyard
