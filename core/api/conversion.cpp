#include "core/api/conversion_impl.h"
#include "core/api/language.h"
#include "core/api/spellings.h"
#include "core/graph/walk.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/problems.h"
#include "core/pipeline/report.h"
#include "core/pipeline/runtimes.h"
#include "core/pipeline/target_file.h"
#include "core/support/text.h"
#include "core/views/pictures.h"
#include "core/views/stage_code.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard::api {
namespace {

core::ModelOptions coreOptions(const ConvertOptions &options)
{
    core::ModelOptions given = {
        .outputs = options.outputs, .inputs = options.inputs, .fold = options.fold, .keepInputs = options.keepInputs};
    for (const auto &[name, value] : options.pins) {
        const std::string *literal = literalOf(value);
        given.pins[name] = literal ? core::Pin(core::Literal{*literal}) : toCore(value);
    }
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
            throw core::Error({.node = loop, .cause = optionName("maxTrips") + " cannot be negative."});
    }
    given.fit = {options.target, options.maxTrips, options.takes, options.stateAsIo, options.fuse, options.opset};
    // Later stages read it again, perhaps after the working folder has changed.
    if (!core::targetFileOf(given.fit).empty())
        given.fit.target = std::filesystem::absolute(options.target);
    return given;
}

std::vector<TensorInfo> inputInfos(const core::Graph &graph)
{
    return transformed(graph.inputs,
                       [](const core::GraphInput &input) { return infoOf(input.name, input.node->output()); });
}

std::vector<TensorInfo> outputInfos(const core::Graph &graph)
{
    std::vector<TensorInfo> outputs;
    for (size_t i = 0; i < graph.outputNames.size(); ++i)
        outputs.push_back(infoOf(graph.outputNames[i], graph.root().results[i]));
    return outputs;
}

} // namespace

core::Stage toCore(Stage stage)
{
    using enum core::Stage;
    constexpr core::Stage inPromisedOrder[] = {Before, Loops, Conds, After, Onnx, Fitted};
    return inPromisedOrder[static_cast<size_t>(stage)];
}

TensorInfo infoOf(const std::string &name, core::Value value)
{
    TensorInfo info = {name, toPublic(value.type().dtype), toPublic(value.type().shape), core::dimensionTexts(value)};
    info.dimNames.resize(info.shape.dims.size());
    for (size_t axis = 0; axis < info.dimNames.size(); ++axis) {
        if (info.shape.dims[axis] >= 0)
            info.dimNames[axis].clear();
    }
    return info;
}

Stages Conversion::Impl::having(const std::vector<Stage> &wanted) const
{
    std::unique_lock lock(m_mutex);
    Stages stages = m_fullest;
    lock.unlock();
    for (const Stage stage : wanted) {
        if (!stages->stages.contains(toCore(stage)))
            stages = core::withStage(*stages, toCore(stage));
    }
    lock.lock();
    if (stages->stages.size() > m_fullest->stages.size())
        m_fullest = stages;
    return stages;
}

Conversion convert(const Model &model, const ConvertOptions &options, const std::stop_token &stop)
{
    return guarded(stop, [&] {
        const auto &loaded = *Bridge::open(model);
        const core::ModelOptions all = core::overlaid(loaded.workspace.options, coreOptions(options));
        core::runtimeFor(all.fit); // A mistake in the target shows at once.
        return Bridge::make<Conversion>(core::convert(loaded.model, all), model);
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
    return m_impl->inFile(stop, [&] { return inputInfos(m_impl->having({stage})->graph(toCore(stage))); });
}

std::vector<TensorInfo> Conversion::outputsOf(Stage stage, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] { return outputInfos(m_impl->having({stage})->graph(toCore(stage))); });
}

Stage Conversion::finalStage() const
{
    return core::asksForFitting(m_impl->basic->options.fit) ? Stage::Fitted : Stage::After;
}

std::vector<Diagnostic> Conversion::warnings() const
{
    core::Diagnostics warnings = core::findMisspeltKeys(m_impl->workspace());
    for (core::Diagnostic &warning : warnings)
        warning.file = Bridge::open(m_impl->source)->path.string();
    warnings.insert(warnings.end(), m_impl->basic->warnings.begin(), m_impl->basic->warnings.end());
    return toPublic(warnings);
}

std::vector<Diagnostic> Conversion::problems(const std::stop_token &stop) const
{
    return m_impl->inFile(
        stop, [&] { return toPublic(transformed(core::findProblems(*m_impl->basic), &core::Problem::diagnostic)); });
}

std::string Conversion::summary(const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        using enum core::Role;
        const Stages stages = m_impl->having({finalStage()});
        std::string text = core::printable(stages->model->path.string()) + ": " + stages->model->file.format;
        for (const core::Stage stage : {core::Stage::Before, toCore(finalStage())})
            text += fmt::format("\n{:<7} {}", core::stageName(stage),
                                core::countsText(core::nodesWithin(stages->graph(stage).root()),
                                                 {Switch, SwitchN, Merge, Enter, If, Case, Loop}));
        return text;
    });
}

std::map<std::string, int64_t> Conversion::opCounts(Stage stage, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] { return core::countOps(m_impl->having({stage})->graph(toCore(stage))); });
}

std::string Conversion::reportJson(const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        core::ScopedContext asTheCommand;
        asTheCommand.spelling = core::spellAsFlag;
        const Stages stages = m_impl->having({Stage::Fitted});
        nlohmann::ordered_json report = core::infoJson(*stages);
        report["rewrites"] = core::rewritesJson(*stages, core::Stage::Fitted);
        return core::jsonText(report);
    });
}

std::string Conversion::svg(const SvgOptions &options, const std::stop_token &stop) const
{
    if (options.stages.empty() || options.expand.value_or(0) < 0)
        throw Error("A picture needs at least one stage, and `expand` cannot be negative.");
    return m_impl->inFile(stop, [&] {
        return core::drawModelSvg(
            m_impl->having(options.stages),
            {.stages = transformed(options.stages, [](Stage stage) { return toCore(stage); }),
             .region = options.region,
             .levels = options.expand,
             .flat = !options.boxes,
             .marksChanges = options.changes,
             .theme = options.theme == Theme::Dark ? diagram::Theme::Dark : diagram::Theme::Light});
    });
}

std::string Conversion::code(const CodeOptions &options, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        const Stages stages = m_impl->having({options.stage});
        const core::Graph &graph = stages->graph(toCore(options.stage));
        const core::Region *region = nullptr;
        if (!options.region.empty()) {
            const diagram::RegionId id = core::findRegion(graph, options.region);
            region = graph.find(id.owner)->regions[id.index];
        }
        std::string text;
        for (const listing::Line &line : core::listStage(*stages, toCore(options.stage), region, options.modules))
            text += line.text() + '\n';
        return text;
    });
}

} // namespace switchyard::api
