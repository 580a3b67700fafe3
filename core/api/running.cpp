#include "core/api/conversion_impl.h"
#include "core/api/language.h"
#include "core/debug/trace.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/pipeline/ancestry.h"
#include "core/pipeline/feed_files.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/run_feeds.h"

namespace switchyard::api {
namespace {

// This enum is cast, so core's must stay in the order that was promised.
static_assert(int(TraceEvent::Kind::Watch) == int(core::TraceEvent::Kind::Watch)
              && int(TraceEvent::Kind::Infinity) == int(core::TraceEvent::Kind::Infinity));

TraceEvent publicEvent(const core::TraceEvent &event, const Stages &stages)
{
    return {static_cast<TraceEvent::Kind>(event.kind),
            event.node,
            event.within,
            event.index,
            event.outcome,
            transformed(event.values, [&](const core::Tensor &value) { return toPublic(value, stages); }),
            event.names,
            event.kept};
}

core::TraceChange coreChange(const TraceChange &change)
{
    return {change.name, change.within, [&change](core::DType dtype) { return toCore(change.value, {dtype}); }};
}

} // namespace

NamedTensors toPublic(const core::Feeds &tensors, const Stages &stages)
{
    NamedTensors named;
    for (const auto &[name, tensor] : tensors)
        named[name] = toPublic(tensor, stages);
    return named;
}

core::Feeds fittedFeeds(const NamedTensors &given, const core::Graph &fed)
{
    core::Feeds feeds;
    for (const auto &entry : given) {
        const bool needsType = literalOf(entry.second) || entry.second.dtype() == DType::Variant;
        const core::GraphInput *input = needsType ? core::inputMeant(fed, entry.first) : nullptr;
        feeds[entry.first] =
            input ? namingNode(input->name, [&] { return toCore(entry.second, input->node->outputs[0]); })
                  : toCore(entry.second);
    }
    return core::fitFeeds(feeds, fed);
}

NamedTensors PreparedRun::finish(const core::Tensors &results) const
{
    std::ranges::for_each(core::warnOfCutDatasets(*graph, results, optionName("maxElements")), warn);
    NamedTensors outputs;
    for (size_t i = 0; i < results.size(); ++i)
        outputs[graph->outputNames[i]] = toPublic(results[i], stages);
    return outputs;
}

Stages Conversion::Impl::runnable(Stage stage) const
{
    Stages stages = having({stage});
    core::requireNoRefusals(*stages, toCore(stage));
    return stages;
}

core::Feeds Conversion::Impl::feedsOver(const NamedTensors &given, const core::Graph &fed) const
{
    return core::overlaid(core::feedsOf(workspace(), fed), fittedFeeds(given, fed));
}

PreparedRun Conversion::Impl::prepare(const NamedTensors &feeds, const RunOptions &options) const
{
    requireNotNegative(options.maxSteps, "maxSteps");
    requireNotNegative(options.maxElements, "maxElements");
    const core::Stage stage = toCore(options.stage);
    PreparedRun run = {
        .stages = runnable(options.stage),
        .options = {.seed = options.seed, .maxSteps = options.maxSteps, .maxElements = options.maxElements}};
    run.graph = run.stages->stages.at(stage);
    if (options.print)
        run.options.print = [print = options.print](const std::string &line) { callBack(print, line); };
    run.warn = [warn = options.warn, file = basic->model->path](core::Diagnostic warning) {
        warning.file = file.string();
        if (warn)
            callBack(warn, toPublic(warning));
    };
    run.feeds = core::feedsForStage(*run.stages, stage, feedsOver(feeds, *core::graphToFeed(*run.stages, stage)),
                                    options.randomInputs ? std::optional(options.seed) : std::nullopt, run.warn);
    return run;
}

NamedTensors Conversion::readFeeds(const std::filesystem::path &path, const std::stop_token &stop) const
{
    return guarded(stop, [&] {
        const Stages stages = m_impl->having({finalStage()});
        return toPublic(core::readFeedFile(path, *core::graphToFeed(*stages, toCore(finalStage()))), stages);
    });
}

NamedTensors Conversion::run(const NamedTensors &feeds, const RunOptions &options, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        const PreparedRun run = m_impl->prepare(feeds, options);
        return run.finish(core::runGraph(*run.graph, run.feeds, run.options));
    });
}

std::optional<NamedTensors> Conversion::trace(const NamedTensors &feeds,
                                              const std::function<void(const TraceEvent &)> &report,
                                              const TraceOptions &options, const std::stop_token &stop) const
{
    requireFunctions(report);
    return m_impl->inFile(stop, [&] {
        const PreparedRun run = m_impl->prepare(feeds, options.run);
        const std::optional<core::Tensors> results =
            core::traceRun(*run.graph, run.feeds,
                           {.run = run.options,
                            .ancestry = core::ancestryOf(*run.stages),
                            .watches = options.watches,
                            .stopsOnNan = options.stopOnNan,
                            .stopsOnInfinity = options.stopOnInf,
                            .changes = transformed(options.changes, coreChange)},
                           [&](const core::TraceEvent &event) { callBack(report, publicEvent(event, run.stages)); });
        return results ? std::optional(run.finish(*results)) : std::nullopt;
    });
}

} // namespace switchyard::api
