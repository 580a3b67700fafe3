#include "app/run_arguments.h"

#include "app/messages.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/phase.h"
#include "core/pipeline/run_feeds.h"

#include <cstdio>
#include <set>

namespace switchyard::app {

Options RunArguments::around(Options own)
{
    own.insert(own.begin(), modelOption(m_model));
    own.insert(
        own.end(),
        {{"--feed", &m_feeds, "FILE|NAME=VALUE", "Inputs from a .json or .npz file, or one input; repeatable"},
         {"--seed", &m_seed, "N", "Decides all random values (default: 0)"},
         {"--max-steps", &m_maxSteps, "N", "Fail after evaluating this many nodes; 0 for never (default: a billion)"},
         {"--max-elements", &m_maxElements, "N", "Draw at most this many from an output dataset (default: 10000)"}});
    return m_modelArguments.appendedTo(std::move(own));
}

Options RunArguments::stageOptions()
{
    return {{"--stage",
             &m_stage,
             "STAGE",
             "What to run (default: after)",
             {"before", "loops", "conds", "after", "fitted", "onnx"}},
            {"--random-inputs", &m_makesInputs, "", "Make up values for the inputs that are not fed"}};
}

RunOptions RunArguments::runOptions() const
{
    if (m_maxSteps < 0 || m_maxElements < 0)
        throw UsageError("--max-steps and --max-elements cannot be negative.");
    return {.seed = static_cast<uint64_t>(m_seed), .maxSteps = m_maxSteps, .maxElements = m_maxElements};
}

Feeds RunArguments::workspaceFeeds(const Graph &before) const
{
    const Workspace workspace = m_modelArguments.resolve(m_model);
    return namingFile(m_model, [&] { return feedsOf(workspace, before); });
}

void RunArguments::requireNoFeedAt(const std::string &output) const
{
    requireNoInputAt(output, feedFilesOf(m_feeds));
}

Runnable RunArguments::open(const std::string &output) const
{
    requireNoFeedAt(output);
    Runnable runnable = {.options = runOptions()};
    runnable.options.print = printNote;
    const Stage stage = this->stage();
    runnable.conversion = m_modelArguments.open(m_model, {{stage}}, output);
    requireNoRefusals(*runnable.conversion, stage);
    runnable.graph = &runnable.conversion->graph(stage);
    const std::shared_ptr<const Graph> fed = graphToFeed(*runnable.conversion, stage);
    Feeds given = namingFile(m_model, [&] { return feedsFromArguments(m_feeds, *fed); });
    given = overlaid(workspaceFeeds(*fed), std::move(given));
    announcePhase(Phase::Running);
    const auto seed = m_makesInputs ? std::optional(runnable.options.seed) : std::nullopt;
    runnable.feeds = feedsForStage(*runnable.conversion, stage, given, seed, [this](Diagnostic warning) {
        warning.file = m_model;
        printWarnings({warning});
    });
    return runnable;
}

NamedTensors namedResults(const Runnable &runnable, const Tensors &results)
{
    NamedTensors named;
    std::set<std::string_view> seen;
    for (size_t i = 0; i < results.size(); ++i) {
        const std::string &name = runnable.graph->outputNames[i];
        if (seen.insert(name).second)
            named.emplace_back(name, results[i]);
    }
    printWarnings(warnOfCutDatasets(*runnable.graph, results, "--max-elements"));
    return named;
}

void printLine(const std::string &line)
{
    if (std::fwrite(line.data(), 1, line.size(), stdout) != line.size() || std::fputc('\n', stdout) == EOF)
        throw Error("Standard output cannot be written.");
}

} // namespace switchyard::app
