#include <switchyard/conversion.h>

#include "core/api/model_impl.h"
#include "core/api/spellings.h"
#include "core/debug/trace.h"
#include "core/pipeline/feed_files.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/input_guard.h"
#include "core/pipeline/report.h"
#include "core/pipeline/save_model.h"
#include "core/pipeline/save_parts.h"
#include "core/support/failure.h"
#include "core/views/pictures.h"

#include <nlohmann/json.hpp>

#include <mutex>

namespace switchyard::api {
namespace {

using Stages = std::shared_ptr<const core::Conversion>;

// This enum is cast, so core's must stay in the order that was promised.
static_assert(int(TraceEvent::Kind::Watch) == int(core::TraceEvent::Kind::Watch)
              && int(TraceEvent::Kind::Infinity) == int(core::TraceEvent::Kind::Infinity));

core::Stage coreStage(Stage stage)
{
    using enum core::Stage;
    constexpr core::Stage inPromisedOrder[] = {Before, Loops, Conds, After, Onnx, Fitted};
    return inPromisedOrder[static_cast<size_t>(stage)];
}

std::optional<core::OutputFormat> coreFormat(Format format)
{
    static const std::map<Format, std::optional<core::OutputFormat>> formats = {
        {Format::GraphDef, core::OutputFormat::Binary},
        {Format::GraphDefText, core::OutputFormat::Text},
        {Format::GraphDefJson, core::OutputFormat::Json},
        {Format::Onnx, core::OutputFormat::Onnx}};
    return valueOr(formats, format, std::nullopt);
}

core::ModelOptions coreOptions(const ConvertOptions &options)
{
    core::ModelOptions given = {
        .outputs = options.outputs, .inputs = options.inputs, .fold = options.fold, .keepInputs = options.keepInputs};
    for (const auto &[name, value] : options.pins)
        given.pins[name] = toCore(value);
    for (const auto &[name, shape] : options.shapes) {
        if (shape.hasRank)
            given.shapes[name] = toCore(shape);
    }
    for (const auto &[name, names] : options.dimNames) {
        const auto [shape, isNew] = given.shapes.try_emplace(name, core::Shape::ofRank(static_cast<int>(names.size())));
        if (shape->second.rank() != std::ssize(names))
            throw core::Error({.node = name,
                               .cause = "It is given a shape and names of different lengths.",
                               .remedy = "Give one name, or \"\", for each axis."});
        shape->second.names = names;
    }
    for (const auto &[name, range] : options.dims)
        given.dimensions[name] = core::parseDimensionRange(core::rangeText({range.lowest, range.highest}));
    for (const auto &[loop, trips] : options.maxTrips) {
        if (trips < 0)
            throw core::Error({.node = loop, .cause = "maxTrips cannot be negative."});
    }
    given.fit = {options.target, options.maxTrips, options.takes, options.stateAsIo, options.fuse, options.opset};
    return given;
}

std::vector<Diagnostic> publicWarnings(const core::Diagnostics &warnings)
{
    return transformed(warnings, [](const core::Diagnostic &warning) { return toPublic(warning); });
}

TensorInfo infoOf(const std::string &name, const core::ValueType &type)
{
    return {name, toPublic(type.dtype), toPublic(type.shape)};
}

std::vector<TensorInfo> inputInfos(const core::Graph &graph)
{
    return transformed(graph.inputs,
                       [](const core::GraphInput &input) { return infoOf(input.name, input.node->outputs[0]); });
}

std::vector<TensorInfo> outputInfos(const core::Graph &graph)
{
    std::vector<TensorInfo> outputs;
    for (size_t i = 0; i < graph.outputNames.size(); ++i)
        outputs.push_back(infoOf(graph.outputNames[i], graph.root().results[i].type()));
    return outputs;
}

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

} // namespace

struct Conversion::Impl {
    /// All that a run needs.
    struct Run {
        Stages stages;
        const core::Graph &graph;
        core::Feeds feeds;
        core::RunOptions options;

        NamedTensors named(const core::Tensors &results) const
        {
            NamedTensors outputs;
            for (size_t i = 0; i < results.size(); ++i)
                outputs[graph.outputNames[i]] = toPublic(results[i], stages);
            return outputs;
        }
    };

    Impl(Stages converted, core::Workspace loaded, std::filesystem::path named)
        : basic(converted), workspace(std::move(loaded)), path(std::move(named)), m_fullest(std::move(converted))
    {
    }

    /// As guarded(), and an error names the model's file.
    template <class Work>
    auto inFile(const std::stop_token &stop, Work work) const
    {
        return guarded(stop, [&] { return namingFile(basic->model->path, work); });
    }

    /// Most callers want only `before` and `after`, so the other stages are made when they are first asked for.
    Stages having(const std::vector<Stage> &wanted) const
    {
        std::unique_lock lock(m_mutex);
        Stages stages = m_fullest;
        lock.unlock();
        for (const Stage stage : wanted) {
            if (!stages->stages.contains(coreStage(stage)))
                stages = core::withStage(*stages, coreStage(stage));
        }
        lock.lock();
        if (stages->stages.size() > m_fullest->stages.size())
            m_fullest = stages;
        return stages;
    }

    core::Feeds feedsOver(const NamedTensors &given, const core::Graph &fed) const
    {
        core::Feeds feeds;
        for (const auto &[name, tensor] : given)
            feeds[name] = toCore(tensor);
        return core::overlaid(core::feedsOf(workspace, fed), core::fitFeeds(feeds, fed));
    }

    Run prepare(const NamedTensors &feeds, const RunOptions &options) const
    {
        if (options.maxSteps < 0 || options.maxElements < 0)
            throw Error("maxSteps and maxElements cannot be negative.");
        const Stages stages = having({options.stage});
        core::requireNoRefusals(*stages, coreStage(options.stage));
        Run run = {stages, stages->graph(coreStage(options.stage))};
        for (auto &[name, tensor] : feedsOver(feeds, *core::graphToFeed(*stages, coreStage(options.stage)))) {
            if (const core::GraphInput *input = core::inputNamed(run.graph, name))
                run.feeds[input->name] = std::move(tensor);
        }
        run.options = {.seed = options.seed, .maxSteps = options.maxSteps, .maxElements = options.maxElements};
        if (options.print)
            run.options.print = [&options](const std::string &line) { callBack(options.print, line); };
        return run;
    }

    const Stages basic;
    const core::Workspace workspace;
    const std::filesystem::path path;

private:
    mutable std::mutex m_mutex;
    mutable Stages m_fullest;
};

Conversion convert(const Model &model, const ConvertOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        const auto &[loaded, workspace, path] = *Bridge::open(model);
        return Bridge::make<Conversion>(core::convert(loaded, core::overlaid(workspace.options, coreOptions(options))),
                                        workspace, path);
    });
}

std::vector<TensorInfo> Conversion::inputs() const
{
    return inputInfos(m_impl->basic->after());
}

std::vector<TensorInfo> Conversion::outputs() const
{
    return outputInfos(m_impl->basic->after());
}

std::vector<TensorInfo> Conversion::inputsOf(Stage stage, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] { return inputInfos(m_impl->having({stage})->graph(coreStage(stage))); });
}

std::vector<TensorInfo> Conversion::outputsOf(Stage stage, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] { return outputInfos(m_impl->having({stage})->graph(coreStage(stage))); });
}

std::vector<Diagnostic> Conversion::warnings() const
{
    core::Diagnostics warnings = core::findMisspeltKeys(m_impl->workspace);
    for (core::Diagnostic &warning : warnings)
        warning.file = m_impl->path.string();
    warnings.insert(warnings.end(), m_impl->basic->warnings.begin(), m_impl->basic->warnings.end());
    return publicWarnings(warnings);
}

std::map<std::string, int64_t> Conversion::opCounts(Stage stage, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] { return core::countOps(m_impl->having({stage})->graph(coreStage(stage))); });
}

std::string Conversion::reportJson() const
{
    return m_impl->inFile({}, [&] {
        core::ScopedContext asTheCommand;
        asTheCommand.spelling = core::spellAsFlag;
        const Stages stages = m_impl->having({Stage::Fitted});
        nlohmann::ordered_json report = core::infoJson(*stages);
        report["rewrites"] = core::rewritesJson(*stages, core::Stage::Fitted);
        return core::jsonText(report);
    });
}

std::vector<Diagnostic> Conversion::save(const std::filesystem::path &path, const SaveOptions &options,
                                         const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        core::requireNoInputAt(path, {m_impl->path});
        core::requireNoInputAt(path, core::sideFilesOf(m_impl->workspace));
        const core::SaveOptions how = {
            .format = coreFormat(options.format),
            .partial = options.partial,
            .verify = options.verify,
            .trials = {options.verify ? m_impl->feedsOver(options.feeds, m_impl->basic->before()) : core::Feeds()}};
        return publicWarnings(core::saveModel(*m_impl->basic, path, how));
    });
}

std::vector<Diagnostic> Conversion::split(const std::filesystem::path &folder, const SplitOptions &options,
                                          const std::stop_token &stop) const
{
    if (folder.empty())
        throw Error("The folder for the parts has no name.");
    return m_impl->inFile(stop, [&] {
        for (const std::filesystem::path &file : core::partFilesIn(folder)) {
            core::requireNoInputAt(file, {m_impl->path});
            core::requireNoInputAt(file, core::sideFilesOf(m_impl->workspace));
        }
        const core::SplitOptions how = {options.loop, {m_impl->feedsOver(options.feeds, m_impl->basic->before())}};
        return publicWarnings(core::saveParts(*core::withRanksOf(how.trials, m_impl->basic), folder, how));
    });
}

std::string Conversion::svg(const SvgOptions &options, const std::stop_token &stop) const
{
    if (options.stages.empty() || options.expand.value_or(0) < 0)
        throw Error("A picture needs at least one stage, and `expand` cannot be negative.");
    return m_impl->inFile(stop, [&] {
        return core::drawModelSvg(
            m_impl->having(options.stages),
            {.stages = transformed(options.stages, coreStage),
             .region = options.region,
             .levels = options.expand,
             .marksChanges = options.changes,
             .theme = options.theme == Theme::Dark ? diagram::Theme::Dark : diagram::Theme::Light});
    });
}

NamedTensors Conversion::run(const NamedTensors &feeds, const RunOptions &options, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        const Impl::Run run = m_impl->prepare(feeds, options);
        return run.named(core::runGraph(run.graph, run.feeds, run.options));
    });
}

std::optional<NamedTensors> Conversion::trace(const NamedTensors &feeds,
                                              const std::function<void(const TraceEvent &)> &report,
                                              const TraceOptions &options, const std::stop_token &stop) const
{
    requireFunctions(report);
    return m_impl->inFile(stop, [&] {
        const Impl::Run run = m_impl->prepare(feeds, options.run);
        const std::optional<core::Tensors> results =
            core::traceRun(run.graph, run.feeds,
                           {.run = run.options,
                            .before = &run.stages->before(),
                            .watches = options.watches,
                            .stopsOnNan = options.stopOnNan,
                            .stopsOnInfinity = options.stopOnInf},
                           [&](const core::TraceEvent &event) { callBack(report, publicEvent(event, run.stages)); });
        return results ? std::optional(run.named(*results)) : std::nullopt;
    });
}

} // namespace switchyard::api
