#include "app/convert_job.h"
#include "app/messages.h"
#include "app/process_pool.h"
#include "app/progress.h"
#include "core/batch/find_models.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/report.h"
#include "core/pipeline/runtimes.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace switchyard::app {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int64_t maxProcesses = 256;

class ConvertCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"convert", "Write models with structured control flow and folded constants, or fit them to a runtime",
                "With several models or a folder, -o is a folder, and a folder's tree is mirrored under it.\n"
                "One model's failure never stops the others, and each file is written whole or not at all.\n\n"
                "Examples:\n"
                "  switchyard convert model.pb --set is_training=false -o clean.pb\n"
                "  switchyard convert saved_model/ -o model.onnx --verify\n"
                "  switchyard convert models/ -o out --to onnx -j 4 --report report.json"};
    }

    Options options() override
    {
        return m_settings.arguments.appendedTo({
            {.names = "MODEL",
             .target = &m_models,
             .valueName = "...",
             .help = "Models, workspace files, or folders to search",
             .required = true},
            {.names = "-o,--output",
             .target = &m_output,
             .valueName = "PATH",
             .help = "The file or the folder to write",
             .required = true},
            {"--to",
             &m_format,
             "FORMAT",
             "The format (default: from the ending of -o)",
             {"pb", "pbtxt", "json", "onnx"}},
            {"--report", &m_report, "FILE", "Write what happened to each model, as JSON"},
            {"--verify", &m_settings.verify, "", "Write nothing unless the result computes what the original does"},
            {"--tolerance", &m_settings.tolerance, "X",
             "For floats in --verify, both absolute and relative (default: 1e-4)"},
            {"--feed", &m_settings.feeds, "FILE|NAME=VALUE",
             "Inputs for --verify, which also give a rank to any input that has none; repeatable"},
            {"--svg", &m_svg, "", "Also draw before and after, beside each output"},
            {"--partial", &m_settings.partial, "", "Write a model even if some of it could not be converted"},
            {"--update", &m_settings.update, "",
             "Skip each model that --update wrote before, from the same files and options"},
            {"--time-limit", &m_seconds, "SECONDS", "Give up on a model after this long (default: never)"},
            {"-j,--jobs", &m_processes, "N", "Convert this many models at once (default: 1)"},
        });
    }

    ExitStatus run() override
    {
        if (m_processes < 1 || !(m_seconds >= 0))
            throw UsageError("-j must be at least 1, and --time-limit cannot be negative.",
                             "See switchyard convert --help.");
        if (!(m_settings.tolerance >= 0) || (!m_settings.verify && m_settings.tolerance != JobSettings().tolerance))
            throw UsageError("--tolerance needs --verify, and cannot be negative.", "See switchyard convert --help.");
        plan();
        printWarnings(m_plan.warnings);
        m_settings.reports = !m_report.empty();
        m_settings.toleratesPins = m_plan.jobs.size() > 1;
        if (m_settings.toleratesPins)
            requireNamesAreKnown();
        const std::vector<Json> entries = runJobs();
        const auto count = [&entries](const char *key) {
            return std::ranges::count_if(entries, [key](const Json &entry) { return entry[key].get<bool>(); });
        };
        const int64_t failed = std::ssize(entries) - count("ok");
        if (m_isBatch)
            printNote(fmt::format("{}: {} converted, {} up to date, {} failed.", counted(std::ssize(entries), "model"),
                                  count("ok") - count("up_to_date"), count("up_to_date"), failed));
        if (m_settings.reports)
            writeReport(entries);
        return failed == 0 ? Done : Failed;
    }

private:
    PoolLimits limits() const { return {static_cast<int>(std::min(m_processes, maxProcesses)), m_seconds}; }

    /// Refuses whatever can be seen to be wrong before any work.
    void plan()
    {
        const ModelOptions given = m_settings.arguments.parsed();
        runtimeFor(given.fit);
        Paths sideFiles = sideFilesOf({.options = given});
        std::ranges::copy(feedFilesOf(m_settings.feeds), std::back_inserter(sideFiles));
        std::error_code ignored;
        const std::optional<OutputFormat> chosen = formatFromName(m_format);
        const std::optional<OutputFormat> format = chosen ? chosen : formatFromPath(m_output);
        const bool toFolder = m_output.ends_with('/') || fs::is_directory(m_output, ignored);
        // A folder with an output file is taken for one model, such as a checkpoint's.
        m_isBatch = m_models.size() > 1 || toFolder || (isFolderOfModels(m_models[0]) && !formatFromPath(m_output));
        if (m_isBatch && fs::exists(m_output, ignored) && !fs::is_directory(m_output, ignored))
            throw Error({.file = m_output,
                         .cause = "With several models, -o must be a folder, but this is a file.",
                         .remedy = "Name a folder; it is made if it is missing."});
        if (m_isBatch)
            m_plan = planBatch({m_models.begin(), m_models.end()}, m_output, chosen, sideFiles);
        else if (format)
            m_plan.jobs = {{m_models[0], m_output, *format}};
        else
            throw UsageError("The ending of '" + m_output + "' names no format.",
                             "End it in .pb, .pbtxt, .json or .onnx, or add --to.");
        for (BatchJob &job : m_plan.jobs)
            job.picture = m_svg ? fs::path(job.output).replace_extension(".svg") : fs::path();
        requireSeparateFiles(m_plan.jobs, m_report, sideFiles);
        if (!m_report.empty())
            AtomicFile(m_report).flushedPath(); // Only to learn now whether it can be written.
    }

    /// A name that no model has is a mistake, so models are read until each has been seen once.
    void requireNamesAreKnown() const
    {
        const ModelOptions given = m_settings.arguments.parsed();
        // What is sought of each name.
        std::map<std::string, std::string> unseen;
        const auto seek = [&unseen](const auto &named, const char *kind) {
            for (const auto &[name, value] : named)
                unseen[name] = kind;
        };
        seek(given.fit.maxTrips, "a loop");
        seek(given.fit.takes, "a conditional");
        unseen.erase("");
        const bool assumesByName = !unseen.empty();
        seek(given.pins, "an input");
        seek(given.shapes, "an input");
        seek(given.dimensions, "a dimension");
        const auto listUnknown = [&](size_t index) {
            try {
                Workspace workspace = m_settings.arguments.resolve(m_plan.jobs[index].input);
                const auto model = loadModel(workspace.model, workspace.options);
                std::vector<std::string> unknown = dropUnknownPins(workspace.options, given, *model);
                if (assumesByName) {
                    const auto conversion = convert(model, workspace.options);
                    std::ranges::move(dropUnknownAssumptions(workspace.options.fit, given.fit, conversion->after()),
                                      std::back_inserter(unknown));
                }
                return jsonText(unknown);
            } catch (const std::exception &) {
                return std::string(); // Converting it will say why.
            }
        };
        size_t readCount = 0;
        const auto strikeOff = [&](size_t, const TaskOutcome &outcome) {
            if (outcome.failure.empty() && !outcome.result.empty()) {
                const auto unknown = Json::parse(outcome.result).get<std::set<std::string>>();
                std::erase_if(unseen, [&](const auto &sought) { return !unknown.contains(sought.first); });
                ++readCount;
            }
            return !unseen.empty();
        };
        ProgressBar bar;
        const auto watch = [&](size_t index, Phase) {
            bar.show(std::nullopt, "looking for the names given", m_plan.jobs[index].input);
        };
        runInProcesses({unseen.empty() ? 0 : m_plan.jobs.size(), listUnknown, strikeOff, watch}, limits());
        if (readCount > 0 && !unseen.empty())
            throw Error(fmt::format("None of the models{} has {} named '{}'.",
                                    readCount < m_plan.jobs.size() ? " that can be read" : "", unseen.begin()->second,
                                    unseen.begin()->first),
                        "switchyard info lists a model's inputs, loops and conditionals. Nothing was written.");
    }

    /// Gives each job's entry in the report.
    std::vector<Json> runJobs() const
    {
        const std::vector<BatchJob> &jobs = m_plan.jobs;
        std::vector<Json> entries(jobs.size());
        size_t finished = 0;
        const auto finish = [&](size_t index, const TaskOutcome &outcome) {
            const BatchJob &job = jobs[index];
            const Json &entry = entries[index] =
                outcome.failure.empty() ? Json::parse(outcome.result) : cleanUpAfter(job, outcome);
            ++finished;
            if (m_isBatch)
                printNote(fmt::format("[{}/{}] {} {}", finished, jobs.size(), job.input.string(),
                                      entry["up_to_date"].get<bool>() ? "is up to date"
                                      : entry["ok"].get<bool>()       ? "-> " + job.output.string()
                                                                      : "failed"));
            return true;
        };
        ProgressBar bar;
        const auto watch = [&](size_t index, Phase phase) {
            if (jobs.size() == 1)
                return bar.show(phase, jobs[index].input);
            bar.show(static_cast<double>(finished) / static_cast<double>(jobs.size()),
                     fmt::format("{}/{} {}", finished, jobs.size(), describePhase(phase)), jobs[index].input);
        };
        const auto convertOne = [&](size_t index) { return jsonText(runJob(jobs[index], m_settings)); };
        runInProcesses({jobs.size(), convertOne, finish, watch}, limits());
        return entries;
    }

    void writeReport(const std::vector<Json> &entries) const
    {
        for (const Json &entry : entries) {
            for (const Json &file : entry["files"])
                requireNoInputAt(m_report, {file.get<std::string>()});
        }
        writeFileAtomically(m_report, jsonText({{"models", entries}, {"warnings", warningsJson(m_plan.warnings)}}));
    }

    static Json cleanUpAfter(const BatchJob &job, const TaskOutcome &outcome)
    {
        removeTemporaryFiles(identityOf(job.output).parent_path(), outcome.process);
        return failedEntry(job, {.cause = outcome.failure,
                                 .remedy = outcome.timedOut ? "Raise --time-limit." : "Nothing was half written."});
    }

    JobSettings m_settings;
    std::vector<std::string> m_models;
    std::string m_output;
    std::string m_format;
    std::string m_report;
    bool m_svg = false;
    double m_seconds = 0;
    int64_t m_processes = 1;

    BatchPlan m_plan;
    bool m_isBatch = false;
};

} // namespace

std::unique_ptr<Command> makeConvertCommand()
{
    return std::make_unique<ConvertCommand>();
}

} // namespace switchyard::app
