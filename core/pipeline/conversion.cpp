#include "core/pipeline/conversion.h"

#include "core/analysis/infer_types.h"
#include "core/dialects/tensorflow/passes/resource_variables.h"
#include "core/dialects/tensorflow/passes/start_model.h"
#include "core/graph/walk.h"
#include "core/io/tensor_json.h"
#include "core/ops/op.h"
#include "core/ops/verifier.h"
#include "core/passes/boundary/cut_inputs.h"
#include "core/passes/boundary/inner_inputs.h"
#include "core/passes/boundary/interface.h"
#include "core/passes/simplify/prune.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/structure/structure.h"
#include "core/pipeline/given_names.h"
#include "core/pipeline/kept_inputs.h"
#include "core/pipeline/phase.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

constexpr std::pair<Stage, std::string_view> stageNames[] = {{Stage::Before, "before"},
                                                             {Stage::Loops, "loops"},
                                                             {Stage::Conds, "conds"},
                                                             {Stage::After, "after"},
                                                             {Stage::Onnx, "onnx"}};

void pinValue(GraphInput &input, const std::string &text)
{
    try {
        input.pinned = parseTensorText(text, input.node->outputs[0]);
    } catch (const Error &error) {
        throw error.atNode(input.name);
    }
}

Graph applyOptions(const Graph &file, const ModelOptions &options, Diagnostics &warnings, const std::stop_token &stop)
{
    Graph graph = file.clone();
    if (!options.outputs.empty())
        chooseOutputs(graph, options.outputs);
    else if (graph.root().results.empty())
        chooseDefaultOutputs(graph);
    inferTypes(graph, stop);
    cutAtInputs(graph, options.inputs, warnings);
    for (const auto &[name, shape] : options.shapes)
        pinShape(findInput(graph, name), shape);
    for (const auto &[name, value] : options.pins)
        pinValue(findInput(graph, name), value);
    if (!options.shapes.empty() || !options.inputs.empty())
        inferTypes(graph, stop);
    return graph;
}

bool countsOnly(RewriteKind kind)
{
    return kind == RewriteKind::Pruned || kind == RewriteKind::DroppedIdentity || kind == RewriteKind::DroppedDead;
}

/// Passes run in rounds and claim nodes loosely. This leaves one record for each kind of sweep, at the end, and
/// lists no node as removed that is still there, nor as swept up if a rewrite says more about it.
void tidyRewrites(std::vector<Rewrite> &rewrites, const Graph &after)
{
    const auto isSweep = [](const Rewrite &rewrite) {
        return rewrite.kind != RewriteKind::Pruned && countsOnly(rewrite.kind);
    };
    const auto sweeps = std::ranges::stable_partition(rewrites, std::not_fn(isSweep));
    std::ranges::stable_sort(sweeps, {}, &Rewrite::kind);
    std::vector<bool> claimed(after.idLimit());
    std::vector<Rewrite> tidy;
    for (Rewrite &rewrite : rewrites) {
        std::erase_if(rewrite.removed, [&](NodeId id) {
            const bool isRepeat = claimed[id] && countsOnly(rewrite.kind);
            claimed[id] = true;
            return isRepeat || after.find(id);
        });
        if (countsOnly(rewrite.kind) && !tidy.empty() && tidy.back().kind == rewrite.kind
            && tidy.back().reason == rewrite.reason)
            std::ranges::copy(rewrite.removed, std::back_inserter(tidy.back().removed));
        else
            tidy.push_back(std::move(rewrite));
        if (countsOnly(tidy.back().kind))
            tidy.back().summary = counted(std::ssize(tidy.back().removed), "node");
    }
    std::erase_if(tidy, [](const Rewrite &rewrite) { return countsOnly(rewrite.kind) && rewrite.removed.empty(); });
    rewrites = std::move(tidy);
}

/// Structuring says why it left something, but not of a stray node that belongs to no loop.
void warnOfStrays(const Graph &graph, size_t warningsBefore, Diagnostics &warnings)
{
    if (warnings.size() > warningsBefore)
        return;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isDataflowControl(roleOf(*node)))
            return warnings.push_back({.node = node->name,
                                       .cause = "This " + node->op.name() + " belongs to no whole loop or cond.",
                                       .remedy = "If --inputs cuts through a loop, cut before or after it."});
    }
}

void runPasses(Conversion &conversion, const ConvertSettings &settings, const std::stop_token &stop)
{
    const ModelOptions &options = conversion.options;
    PassReport report;
    announcePhase(Phase::Pruning);
    Graph before = applyOptions(conversion.model->file.graph, options, report.warnings, stop);
    if (options.keepInputs)
        keepInputs(before, conversion.model->file);
    const VariableNames variableNames = findVariableNames(before, options.variableNames, report.warnings);
    conversion.variableNames = variableNames;
    nameVariables(before, variableNames);
    nameResults(before, options.variableNames);
    Graph graph = before.clone();
    conversion.stages[Stage::Before] = std::make_shared<Graph>(std::move(before));
    const auto finish = [&](Stage stage) {
        if (settings.verifyPasses)
            verifyGraph(graph);
        if (stage != Stage::After && !settings.keepAllStages)
            return;
        auto kept = std::make_shared<Graph>(graph.clone());
        inferTypes(*kept, stop);
        conversion.stages[stage] = std::move(kept);
    };

    liftInputs(graph);
    applyPins(graph, report);
    report.rewrites.push_back(
        {.kind = RewriteKind::Pruned, .reason = "No output needs them.", .removed = prune(graph)});
    const size_t warningsBefore = report.warnings.size();
    announcePhase(Phase::Loops);
    framesToWhile(graph, report, stop);
    nameVariables(graph, variableNames);
    Diagnostics retired;
    retireInnerInputs(graph, retired);
    finish(Stage::Loops);
    announcePhase(Phase::Conds);
    switchMergeToIf(graph, report, stop);
    nameFormerMerges(graph, conversion.before(), options.variableNames);
    warnOfStrays(graph, warningsBefore, report.warnings);
    retireInnerInputs(graph, retired);
    std::ranges::move(retired, std::back_inserter(report.warnings));
    finish(Stage::Conds);
    announcePhase(Phase::Folding);
    simplify(graph, options.fold, report, stop, settings.verifyPasses ? verifyGraph : nullptr);
    refsToResources(graph, report);
    finish(Stage::After);

    tidyRewrites(report.rewrites, conversion.after());
    conversion.rewrites = std::move(report.rewrites);
    std::ranges::move(report.warnings, std::back_inserter(conversion.warnings));
}

void addOnnxStage(Conversion &conversion, const std::stop_token &stop)
{
    if (conversion.after().dialect == Dialect::Onnx) {
        conversion.stages[Stage::Onnx] = conversion.stages.at(Stage::After);
        return;
    }
    announcePhase(Phase::Lowering);
    OnnxLowering lowered = lowerToOnnx(conversion.after(), conversion.options.fold, stop);
    conversion.stages[Stage::Onnx] = std::make_shared<Graph>(std::move(lowered.graph));
    conversion.lowering = std::move(lowered.report);
    conversion.refusals = std::move(lowered.refusals);
    for (Diagnostic &warning : conversion.lowering.warnings)
        warning.file = conversion.model->path.string();
}

} // namespace

ConvertSettings settingsFor(Stage stage)
{
    return {.keepAllStages = stage == Stage::Loops || stage == Stage::Conds, .lowerToOnnx = stage == Stage::Onnx};
}

std::string_view stageName(Stage stage)
{
    return std::ranges::find(stageNames, stage, &std::pair<Stage, std::string_view>::first)->second;
}

std::optional<Stage> stageFromName(std::string_view name)
{
    const auto *found = std::ranges::find(stageNames, name, &std::pair<Stage, std::string_view>::second);
    return found == std::end(stageNames) ? std::nullopt : std::optional(found->first);
}

std::shared_ptr<const Model> loadModel(const std::filesystem::path &path, const ModelOptions &options,
                                       const std::stop_token &stop)
{
    announcePhase(Phase::Reading);
    ReadOptions read = {.signature = options.signature, .opDefinitions = options.opDefinitions};
    if (options.maxNodes > 0)
        read.maxNodes = options.maxNodes;
    const auto model = std::make_shared<Model>(Model{path, readModelFile(path, read, stop)});
    startModel(model->file, stop);
    return model;
}

std::shared_ptr<const Model> modelOf(Graph graph, const std::string &name)
{
    return std::make_shared<Model>(Model{name, {.graph = std::move(graph), .format = "built graph"}});
}

std::shared_ptr<const Conversion> convert(std::shared_ptr<const Model> model, const ModelOptions &options,
                                          const ConvertSettings &settings, const std::stop_token &stop)
{
    auto conversion = std::make_shared<Conversion>(Conversion{.model = model, .options = options});
    conversion->warnings = model->file.warnings;
    try {
        runPasses(*conversion, settings, stop);
        if (settings.lowerToOnnx) {
            addOnnxStage(*conversion, stop);
            std::ranges::copy(conversion->lowering.warnings, std::back_inserter(conversion->warnings));
            if (settings.verifyPasses)
                verifyGraph(conversion->graph(Stage::Onnx));
        }
    } catch (const Error &error) {
        throw error.inFile(model->path.string());
    }
    for (Diagnostic &warning : conversion->warnings)
        warning.file = warning.file.empty() ? model->path.string() : warning.file;
    return conversion;
}

std::shared_ptr<const Conversion> withOnnxStage(const Conversion &conversion, const std::stop_token &stop)
{
    auto lowered = std::make_shared<Conversion>(conversion);
    try {
        if (!lowered->stages.contains(Stage::Onnx))
            addOnnxStage(*lowered, stop);
    } catch (const Error &error) {
        throw error.inFile(conversion.model->path.string());
    }
    return lowered;
}

void requireWhollyLowered(const Conversion &conversion)
{
    if (!conversion.refusals.empty())
        throw Error(describeRefusals(conversion.refusals)).inFile(conversion.model->path.string());
}

} // namespace switchyard
