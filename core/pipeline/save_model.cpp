#include "core/pipeline/save_model.h"

#include "core/analysis/infer_types.h"
#include "core/compare/verify.h"
#include "core/graph/refusal_text.h"
#include "core/graph/walk.h"
#include "core/pipeline/input_guard.h"
#include "core/pipeline/kept_inputs.h"
#include "core/pipeline/refusals.h"
#include "core/support/failure.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

void requireStructured(const Graph &graph)
{
    std::vector<std::string> left;
    for (const Node *node : nodesWithin(graph.root())) {
        if (isDataflowControl(roleOf(*node)))
            left.push_back(node->name);
    }
    if (!left.empty())
        throw Error(fmt::format("{} could not be structured, so nothing was written: {}.",
                                counted(std::ssize(left), "Switch, Merge or frame node"), quotedList(left)),
                    Remedy("The warnings say why. Add {} to write the model with them.", Setting::Partial));
}

/// A branch that a pin or a constant rules out is not in the written file, so it needs no check.
void forgetFoldedParts(Verdict &verdict, const Graph &after)
{
    std::set<NodeId> kept;
    for (const Node *node : nodesWithin(after.root())) {
        if (!node->regions.empty() || isDataflowControl(roleOf(*node)))
            kept.insert(node->origins.begin(), node->origins.end());
    }
    std::erase_if(verdict.unreached, [&kept](const ControlPart &part) { return !kept.contains(part.node); });
}

/// Names a wider tolerance under which the two agree, if there is one that rounding could still explain.
Remedy adviceToTolerate(const Graph &before, const Graph &written, VerifyOptions options)
{
    for (const double wider : {1e-4, 1e-3, 1e-2}) {
        if (wider <= *options.tolerance)
            continue;
        options.tolerance = wider;
        if (!verifyGraphs(before, written, options).problem())
            return fmt::format("They agree within {}, so this may be only rounding. ", wider)
                   + Remedy("To accept that, add {}. ", {Setting::Tolerance, {}, fmt::format("{}", wider)});
    }
    return {};
}

/// Reads back a file written from the conversion, and runs it beside `before` in each trial, with made-up values for
/// the inputs that a trial leaves out. Throws Error unless they agree. Warns of what no run checked.
Diagnostics checkWrittenFile(const Conversion &conversion, const fs::path &path, const SaveOptions &how)
{
    announcePhase(Phase::Verifying);
    Graph written = readModelFile(path, {.opDefinitions = conversion.options.opDefinitions}).graph;
    inferTypes(written);
    const VerifyOptions options = {.firstName = "the model",
                                   .secondName = "the written file",
                                   .areStages = false,
                                   .feeds = how.trials,
                                   .tolerance = how.tolerance,
                                   .mustCompute = false};
    Verdict verdict = verifyGraphs(conversion.before(), written, options);
    if (std::optional<Diagnostic> problem = verdict.problem()) {
        problem->remedy += problem->remedy.empty() ? "" : " ";
        if (verdict.difference)
            problem->remedy += adviceToTolerate(conversion.before(), written, options);
        problem->remedy += "Nothing was written.";
        throw Error(*problem);
    }
    forgetFoldedParts(verdict, conversion.after());
    // Made-up inputs often fail to suit a model, which matters only if something went unchecked for it.
    if (verdict.unreached.empty())
        verdict.skipped.clear();
    return caveatsOf(verdict);
}

/// For a model that is written in spite of them.
Diagnostics warningsOf(const StageRefusals &refusals, const Graph &graph)
{
    Diagnostics warnings;
    if (!refusals.unlowered.empty())
        warnings.push_back({.cause = describeRefusals(refusals.unlowered).cause,
                            .remedy = "They are kept in their own domain, for which a runtime needs kernels."});
    if (!refusals.misfits.empty())
        warnings.push_back({.cause = describeMisfits(refusals.misfits).cause,
                            .remedy = graph.opset == 0
                                          ? "They are written as they are."
                                          : fmt::format("They are written as they are, in opset {}.", graph.opset)});
    return warnings;
}

Diagnostics saveAs(const Target &target, const Conversion &conversion, const fs::path &path, const SaveOptions &options)
{
    const std::shared_ptr<const Conversion> staged = withStage(conversion, target.stage);
    const Graph &graph = staged->graph(target.stage);
    if (graph.dialect != &target.dialect)
        throw Error(fmt::format("This {} model cannot be written as a {}.", graph.dialect->rules.name, target.title),
                    fmt::format("Write it as .{}.", targetsFor(graph).front()->name));
    const PassReport &report = staged->reportOf(target.stage);
    Diagnostics warnings = report.warnings;
    const auto warn = [&warnings](Diagnostics more) { std::ranges::move(more, std::back_inserter(warnings)); };
    if (!options.partial) {
        requireNoRefusals(*staged, target.stage);
        requireStructured(graph);
    } else {
        warn(warningsOf(refusalsOf(*staged, target.stage), graph));
    }
    if (conversion.options.fit.opset != 0 && graph.opset == 0)
        warnings.push_back({.cause = fmt::format("A {} has no opset, so the one given is ignored.", target.title),
                            .remedy = "Write it as .onnx."});
    warn(warnOfDroppedInputs(conversion.before(), conversion.model->file, graph));
    announcePhase(Phase::Writing);
    const auto verify = [&](const fs::path &written) { warn(checkWrittenFile(conversion, written, options)); };
    warn(target.write(*staged, target, path, options.verify ? BeforeCommit(verify) : nullptr));
    return warnings;
}

} // namespace

std::vector<fs::path> filesWrittenAt(const fs::path &path, OutputFormat format)
{
    const std::string_view ending = targetOf(format).weightsEnding;
    return ending.empty() ? std::vector{path} : std::vector{path, fs::path(path) += ending};
}

Diagnostics saveModel(const Conversion &conversion, const fs::path &path, const SaveOptions &options)
{
    requireNoFaults(conversion.faults());
    const std::optional<OutputFormat> format = options.format ? options.format : formatFromPath(path);
    if (!format)
        throw Error({.file = path.string(),
                     .cause = "Its ending names no format.",
                     .remedy = "End it in .pb, .pbtxt, .json or .onnx."});
    const std::string source = conversion.model->path.string();
    for (const fs::path &file : filesWrittenAt(path, *format))
        requireNoInputAt(file, filesReadFor(conversion));
    Diagnostics warnings = namingFile(source, [&] { return saveAs(targetOf(*format), conversion, path, options); });
    for (Diagnostic &warning : warnings)
        warning.file = source;
    return warnings;
}

} // namespace switchyard
