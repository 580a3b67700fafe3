#include "core/pipeline/conversion.h"

#include "core/analysis/infer_types.h"
#include "core/graph/input_conditions.h"
#include "core/io/tensor_json.h"
#include "core/passes/boundary/cut_inputs.h"
#include "core/passes/boundary/given_names.h"
#include "core/passes/boundary/interface.h"
#include "core/passes/structure/structure.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/full_names.h"
#include "core/pipeline/kept_inputs.h"
#include "core/pipeline/refusals.h"
#include "core/pipeline/runtimes.h"
#include "core/pipeline/variable_naming.h"
#include "core/support/file_bytes.h"

namespace switchyard {
namespace {

void pinValue(GraphInput &input, const Pin &pin)
{
    const ValueType &type = input.node->outputs[0];
    const Literal *literal = std::get_if<Literal>(&pin);
    try {
        input.pinned = literal ? parseTensorText(literal->text, type) : fitTensor(std::get<Tensor>(pin), type);
        if (input.pinned.handle())
            throw Error("A handle cannot be a constant.", "Feed it instead.");
    } catch (const Error &error) {
        throw error.atNode(input.name);
    }
}

Graph applyOptions(const Graph &file, const ModelOptions &options, Diagnostics &warnings)
{
    Graph graph = file.clone();
    if (!options.outputs.empty())
        chooseOutputs(graph, options.outputs);
    const bool changesInputs = !options.shapes.empty() || !options.inputs.empty() || !options.dimensions.empty();
    (!changesInputs && hasGivenDimensionNames(graph) ? inferTypesAndSizes : inferTypes)(graph);
    if (graph.root().results.empty())
        graph.dialect->chooseDefaultOutputs(graph);
    cutAtInputs(graph, options.inputs, warnings);
    requireEachInputOnce(options, graph);
    for (const auto &[name, shape] : options.shapes)
        pinShape(findInput(graph, name), shape);
    limitDimensions(graph, options.dimensions);
    for (const auto &[name, value] : options.pins)
        pinValue(findInput(graph, name), value);
    settleInputConditions(graph);
    if (changesInputs)
        inferTypesAndSizes(graph);
    return graph;
}

void nameFile(Diagnostics &warnings, const Model &model)
{
    for (Diagnostic &warning : warnings)
        warning.file = warning.file.empty() ? model.path.string() : warning.file;
}

PassContext contextFor(const Conversion &conversion, const ConvertSettings &settings)
{
    return {.fold = conversion.options.fold, .verifiesPasses = settings.verifiesPasses};
}

void makeStagesUpToAfter(Conversion &conversion, const ConvertSettings &settings)
{
    const ModelOptions &options = conversion.options;
    PassContext context = contextFor(conversion, settings);
    announcePhase(definitionOf(Stage::Before).phase);
    const auto before =
        std::make_shared<Graph>(applyOptions(conversion.model->file.graph, options, context.report.warnings));
    if (options.keepInputs)
        keepInputs(*before, conversion.model->file);
    nameGivenValues(*before, options.variableNames, context.report.warnings);
    context.before = before.get();
    context.givenNames = &options.variableNames;

    std::map<Stage, std::shared_ptr<Graph>> kept = {{Stage::Before, before}};
    Graph graph = before->clone();
    for (const StageDefinition &definition : allStages().subspan(1, static_cast<size_t>(Stage::After))) {
        announcePhase(definition.phase);
        runPasses(definition.passesFor(*graph.dialect), graph, context);
        if (definition.stage == Stage::Loops)
            nameLoopVariables(graph, *before, options.variableNames);
        // Structuring is over, so it is known where each node of the stages with Switches runs.
        for (const auto &[stage, earlier] : definition.stage == Stage::Conds ? kept : decltype(kept)())
            earlier->scopes =
                readScopes(*earlier, graph, stage != Stage::Before || !context.report.has(RewriteKind::Pruned));
        if (definition.stage == Stage::After || std::ranges::count(settings.stages, definition.stage) > 0)
            inferTypesAndSizes(*(kept[definition.stage] = std::make_shared<Graph>(graph.clone())));
    }
    conversion.stages = {kept.begin(), kept.end()};
    conversion.options.fit = withFullNames(options.fit, graph);
    conversion.rewrites = context.report.rewrites();
    std::ranges::move(context.report.warnings, std::back_inserter(conversion.warnings));
}

/// Whether the stage would only repeat the one before it.
bool isIdle(const Conversion &conversion, const StageDefinition &definition)
{
    return definition.keepsIds ? !asksForFitting(conversion.options.fit)
                               : definition.passesFor(*conversion.after().dialect).empty();
}

/// A copy of `after` whose new nodes will have ids that no other stage uses, so that an id means one node everywhere.
Graph branchFromAfter(const Conversion &conversion)
{
    Graph graph = conversion.after().clone();
    for (const auto &[stage, other] : conversion.stages)
        graph.reserveIds(other->idLimit());
    return graph;
}

/// Adds a stage past `after`, if it is lacking. Lowering starts from `after` too, since it has other ways to remove a
/// loop.
void makeLaterStage(Conversion &conversion, Stage stage, const ConvertSettings &settings)
{
    if (stage <= Stage::After || conversion.stages.contains(stage))
        return;
    const StageDefinition &definition = definitionOf(stage);
    if (isIdle(conversion, definition)) {
        const auto previous = static_cast<Stage>(static_cast<int>(stage) - 1);
        makeLaterStage(conversion, previous, settings);
        conversion.stages[stage] = conversion.stages.at(previous);
        if (const auto report = conversion.laterReports.find(previous); report != conversion.laterReports.end())
            conversion.laterReports[stage] = report->second;
        return;
    }
    announcePhase(definition.phase);
    const Runtime runtime = runtimeFor(conversion.options.fit);
    PassContext context = contextFor(conversion, settings);
    context.runtime = &runtime;
    context.fit = conversion.options.fit;
    context.maxNodes = conversion.options.maxNodes;
    const auto graph = std::make_shared<Graph>(branchFromAfter(conversion));
    runPasses(definition.passesFor(*graph->dialect), *graph, context);
    conversion.stages[stage] = graph;
    nameFile(context.report.warnings, *conversion.model);
    conversion.laterReports[stage] = std::move(context.report);
}

/// No pass may run on an invalid model.
void keepAsRead(Conversion &conversion)
{
    const auto graph = std::make_shared<const Graph>(
        applyOptions(conversion.model->file.graph, conversion.options, conversion.warnings));
    for (const StageDefinition &definition : allStages())
        conversion.stages[definition.stage] = graph;
}

ReadOptions readOptionsOf(const ModelOptions &options, bool allowsFaults)
{
    ReadOptions read = {
        .signature = options.signature, .opDefinitions = options.opDefinitions, .allowsFaults = allowsFaults};
    if (options.maxNodes > 0)
        read.maxNodes = options.maxNodes;
    return read;
}

std::shared_ptr<const Model> readModel(const std::filesystem::path &path, const ModelOptions &options,
                                       bool allowsFaults)
{
    announcePhase(Phase::Reading);
    return std::make_shared<Model>(Model{path, readModelFile(path, readOptionsOf(options, allowsFaults))});
}

} // namespace

const PassReport &Conversion::reportOf(Stage stage) const
{
    static const PassReport none;
    const auto found = laterReports.find(stage);
    return found == laterReports.end() ? none : found->second;
}

std::shared_ptr<const Model> loadModel(const std::filesystem::path &path, const ModelOptions &options)
{
    return readModel(path, options, false);
}

std::shared_ptr<const Model> inspectModel(const std::filesystem::path &path, const ModelOptions &options)
{
    return readModel(path, options, true);
}

std::shared_ptr<const Model> loadModelBytes(std::shared_ptr<const FileBytes> bytes, const std::string &name,
                                            const ModelOptions &options, bool allowsFaults)
{
    return std::make_shared<Model>(
        Model{name, readModelBytes(std::move(bytes), name, readOptionsOf(options, allowsFaults))});
}

std::shared_ptr<const Model> modelOf(Graph graph, const std::string &name)
{
    return std::make_shared<Model>(Model{name, {.graph = std::move(graph), .format = "built graph"}});
}

std::shared_ptr<const Conversion> convert(std::shared_ptr<const Model> model, const ModelOptions &options,
                                          const ConvertSettings &settings)
{
    auto conversion = std::make_shared<Conversion>(Conversion{.model = model, .options = options});
    conversion->warnings = model->file.warnings;
    try {
        if (conversion->faults().empty())
            makeStagesUpToAfter(*conversion, settings);
        else
            keepAsRead(*conversion);
        for (const Stage stage : settings.stages)
            makeLaterStage(*conversion, stage, settings);
    } catch (const Error &error) {
        throw error.inFile(model->path.string());
    }
    for (const auto &[stage, report] : conversion->laterReports) {
        for (const Diagnostic &warning : report.warnings) {
            if (std::ranges::count(conversion->warnings, warning) == 0)
                conversion->warnings.push_back(warning);
        }
    }
    nameFile(conversion->warnings, *model);
    return conversion;
}

std::shared_ptr<const Conversion> withStage(const Conversion &conversion, Stage stage)
{
    auto wider = std::make_shared<Conversion>(conversion);
    if (stage < Stage::After && !conversion.stages.contains(stage)) {
        // The passes give the same ids each time.
        const auto again = convert(conversion.model, conversion.options, {{Stage::Loops, Stage::Conds}});
        wider->stages.insert(again->stages.begin(), again->stages.end());
    }
    try {
        makeLaterStage(*wider, stage, {});
    } catch (const Error &error) {
        throw error.inFile(conversion.model->path.string());
    }
    return wider;
}

void requireNoRefusals(const Conversion &conversion, Stage stage)
{
    requireNoFaults(conversion.faults());
    if (!conversion.reportOf(stage).refusals.empty())
        throw Error(refusalsOf(conversion, stage).message()).inFile(conversion.model->path.string());
}

} // namespace switchyard
