#include "app/convert_job.h"

#include "app/command_line.h"
#include "app/messages.h"
#include "core/batch/output_record.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/phase.h"
#include "core/pipeline/report.h"
#include "core/support/atomic_file.h"
#include "core/views/pictures.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

using Json = nlohmann::ordered_json;

Json emptyEntry(const BatchJob &job)
{
    return {{"input", job.input.string()},
            {"output", job.output.string()},
            {"ok", false},
            {"up_to_date", false},
            {"error", nullptr},
            {"files", Json::array()},
            {"fit", nullptr},
            {"before", nullptr},
            {"after", nullptr},
            {"written", nullptr},
            {"rewrites", Json::array()},
            {"control_flow", Json::array()},
            {"warnings", Json::array()}};
}

void addError(Json &entry, Diagnostic error, const BatchJob &job)
{
    error.file = error.file.empty() ? job.input.string() : error.file;
    printError(error);
    entry["error"] = error.text();
}

void addWarnings(Json &entry, const Diagnostics &warnings)
{
    printWarnings(warnings);
    for (const Diagnostic &warning : warnings)
        entry["warnings"].push_back(warning.text());
}

/// What decides the outputs besides the workspace and its files.
std::string flagsOf(const BatchJob &job, const JobSettings &settings)
{
    std::string flags =
        fmt::format("{} --to {}{}{}{}", programVersion(), formatName(job.format), settings.verify ? " --verify" : "",
                    settings.partial ? " --partial" : "", job.picture.empty() ? "" : " --svg");
    if (settings.tolerance != JobSettings().tolerance)
        flags += fmt::format(" --tolerance {}", settings.tolerance);
    for (const std::string &feed : settings.feeds)
        flags += " --feed " + feed;
    return flags;
}

/// The picture is put in place last, but made first: if either file cannot be written, neither is.
Diagnostics writeOutputs(const std::shared_ptr<const Conversion> &conversion, const BatchJob &job,
                         const SaveOptions &options)
{
    std::optional<AtomicFile> picture;
    if (!job.picture.empty()) {
        const std::shared_ptr<const Conversion> fitted = withStage(*conversion, Stage::Fitted);
        announcePhase(Phase::Drawing);
        const StagePicture stages[] = {drawStage(fitted, Stage::Before), drawStage(fitted, resultStage(*fitted))};
        picture.emplace(job.picture).write(toSvg(stages, diagram::Theme::Light));
        picture->flushedPath();
    }
    Diagnostics warnings = saveModel(*conversion, job.output, options);
    if (picture)
        picture->commit();
    return warnings;
}

void convertInto(Json &entry, const BatchJob &job, const JobSettings &settings)
{
    Workspace workspace = settings.arguments.resolve(job.input);
    addWarnings(entry, warningsOf(workspace, job.input));
    const auto model = loadModel(workspace.model, workspace.options);
    for (const std::filesystem::path &file : model->file.files)
        entry["files"].push_back(file.string());
    // Only now is it known which files hold the weights.
    for (const std::filesystem::path &output : job.outputs())
        requireNoInputAt(output, model->file.files);
    if (settings.toleratesPins) {
        for (const std::string &name : dropUnknownPins(workspace.options, settings.arguments.parsed(), *model))
            addWarnings(
                entry, {{.file = job.input, .cause = "It has no input named '" + name + "', so that pin is ignored."}});
    }
    entry["fit"] = fitJson(workspace.options.fit);
    std::optional<OutputRecord> record;
    if (settings.update
        && record.emplace(job, workspace, *model, flagsOf(job, settings), feedFilesOf(settings.feeds)).isUpToDate()) {
        entry["up_to_date"] = true;
        return;
    }
    auto conversion = convert(model, workspace.options);
    if (settings.toleratesPins) {
        // These options matter only past `after`, so the stages that are made still hold.
        const auto lenient = std::make_shared<Conversion>(*conversion);
        for (const std::string &name :
             dropUnknownAssumptions(lenient->options.fit, settings.arguments.parsed().fit, lenient->after()))
            addWarnings(entry, {{.file = job.input,
                                 .cause = "It has no loop or conditional named '" + name
                                          + "', so that assumption is ignored."}});
        entry["fit"] = fitJson(lenient->options.fit);
        conversion = lenient;
    }
    std::vector<Feeds> trials = trialsFromArguments(settings.feeds, {}, conversion->before());
    conversion = withRanksOf(trials, conversion);
    addWarnings(entry, conversion->warnings);
    if (settings.reports) {
        entry["before"] = countsJson(conversion->before());
        entry["after"] = countsJson(conversion->after());
        entry["rewrites"] = rewritesJson(*conversion);
        entry["control_flow"] = controlFlowJson(*conversion);
    }
    const Feeds saved = settings.verify ? feedsOf(workspace, conversion->before()) : Feeds();
    for (Feeds &trial : trials)
        trial = overlaid(saved, std::move(trial));
    const Stage written = targetOf(job.format).stage;
    conversion = withStage(*conversion, written);
    if (settings.reports)
        entry["rewrites"] = rewritesJson(*conversion, written);
    addWarnings(entry, writeOutputs(conversion, job,
                                    {job.format, settings.partial, settings.verify, trials, settings.tolerance}));
    if (settings.reports)
        entry["written"] = countsJson(conversion->graph(written));
    try {
        if (record)
            record->save();
    } catch (const Error &error) {
        addWarnings(entry, {error.diagnostic()}); // The model is written, and will only be converted once more.
    }
}

} // namespace

Json runJob(const BatchJob &job, const JobSettings &settings)
{
    Json entry = emptyEntry(job);
    try {
        convertInto(entry, job, settings);
        entry["ok"] = true;
    } catch (...) {
        addError(entry, describeCurrentException(), job);
    }
    return entry;
}

Json failedEntry(const BatchJob &job, Diagnostic error)
{
    Json entry = emptyEntry(job);
    addError(entry, std::move(error), job);
    return entry;
}

} // namespace switchyard::app
