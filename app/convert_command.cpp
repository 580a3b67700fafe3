#include "app/messages.h"
#include "app/model_arguments.h"
#include "app/process_pool.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"
#include "core/workspace/batch.h"
#include "core/workspace/pictures.h"
#include "core/workspace/report.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <set>

namespace switchyard::app {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int64_t mostProcesses = 256;

Json emptyEntry(const BatchJob &job)
{
    return {{"input", job.input.string()},
            {"output", job.output.string()},
            {"ok", false},
            {"skipped", false},
            {"error", nullptr},
            {"before", nullptr},
            {"after", nullptr},
            {"rewrites", Json::array()},
            {"control_flow", Json::array()},
            {"warnings", Json::array()}};
}

void fail(Json &entry, Diagnostic error, const BatchJob &job)
{
    error.file = error.file.empty() ? job.input.string() : error.file;
    printError(error);
    entry["error"] = error.text();
}

void writePicture(const std::shared_ptr<const Conversion> &conversion, fs::path output)
{
    const StagePicture pictures[] = {drawStage(conversion, Stage::Before), drawStage(conversion, Stage::After)};
    writeFileAtomically(output.replace_extension(".svg"), toSvg(pictures, diagram::Theme::Light));
}

class ConvertCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"convert", "Write models with If and While in place of Switch, Merge and frames",
                "With several models or a folder, -o is a folder, and a folder's tree is mirrored under it.\n"
                "One model's failure never stops the others, and each file is written whole or not at all.\n\n"
                "Examples:\n"
                "  switchyard convert model.pb --set is_training=false -o clean.pb\n"
                "  switchyard convert saved_model/ -o model.onnx --verify\n"
                "  switchyard convert models/ -o out --to onnx -j 4 --report report.json"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({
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
            {"--verify", &m_verify, "", "Write nothing unless the result computes what the original does"},
            {"--svg", &m_svg, "", "Also draw before and after, beside each output"},
            {"--partial", &m_partial, "", "Write a model even if some of it could not be converted"},
            {"--update", &m_update, "", "Skip each model whose output is newer than its files"},
            {"--time-limit", &m_seconds, "SECONDS", "Give up on a model after this long"},
            {"-j,--jobs", &m_processes, "N", "Convert this many models at once (default: 1)"},
        });
    }

    ExitStatus run() override
    {
        if (m_processes < 1 || !(m_seconds >= 0))
            throw UsageError("-j must be at least 1, and --time-limit cannot be negative.",
                             "See switchyard convert --help.");
        m_given = m_arguments.parsed();
        m_jobs = plan();
        requirePinsAreKnown();
        std::vector<Json> entries(m_jobs.size());
        runInProcesses(
            m_jobs.size(), limits(), [this](size_t index) { return jsonText(convertOne(m_jobs[index])); },
            [&](size_t index, const TaskOutcome &outcome) { entries[index] = finishOne(m_jobs[index], outcome); });
        const auto count = [&entries](const char *key) {
            return std::ranges::count_if(entries, [key](const Json &entry) { return entry[key].get<bool>(); });
        };
        const int64_t failed = std::ssize(entries) - count("ok");
        if (m_isBatch)
            printNote(fmt::format("{}: {} converted, {} up to date, {} failed.", counted(std::ssize(entries), "model"),
                                  count("ok") - count("skipped"), count("skipped"), failed));
        if (!m_report.empty())
            writeFileAtomically(m_report, jsonText({{"models", entries}}));
        return failed == 0 ? Done : Failed;
    }

private:
    PoolLimits limits() const { return {static_cast<int>(std::min(m_processes, mostProcesses)), m_seconds}; }

    std::vector<BatchJob> plan()
    {
        std::error_code ignored;
        const std::optional<OutputFormat> chosen = formatFromName(m_format);
        const std::optional<OutputFormat> format = chosen ? chosen : formatFromPath(m_output);
        const bool toFolder = m_output.ends_with('/') || fs::is_directory(m_output, ignored);
        // A folder with an output file is taken for one model, such as a checkpoint's.
        m_isBatch = m_models.size() > 1 || toFolder || (isFolderOfModels(m_models[0]) && !formatFromPath(m_output));
        for (const std::string &model : m_models) {
            if (fs::equivalent(model, m_report, ignored) || (!m_isBatch && fs::equivalent(model, m_output, ignored)))
                throw Error(
                    {.file = model, .cause = "Writing there would replace it.", .remedy = "Choose another path."});
        }
        if (m_isBatch)
            return planBatch({m_models.begin(), m_models.end()}, m_output, chosen);
        if (!format)
            throw UsageError("The ending of '" + m_output + "' names no format.",
                             "End it in .pb, .pbtxt, .json or .onnx, or add --to.");
        return {{m_models[0], m_output, *format}};
    }

    /// A pin that no model has is a mistake, so models are read until each pin has been seen once.
    void requirePinsAreKnown() const
    {
        std::set<std::string> unseen;
        for (const auto *pins : {&m_given.pins, &m_given.shapes}) {
            for (const auto &[name, value] : *pins)
                unseen.insert(name);
        }
        bool anyRead = false;
        for (size_t next = 0; m_jobs.size() > 1 && next < m_jobs.size() && !unseen.empty(); ++next) {
            const auto listUnknown = [&](size_t) {
                try {
                    Workspace workspace = m_arguments.resolve(m_jobs[next].input);
                    const auto model = loadModel(workspace.model, workspace.options);
                    return jsonText(dropUnknownPins(workspace.options, m_given, *model));
                } catch (const Error &) {
                    return std::string();
                }
            };
            runInProcesses(1, limits(), listUnknown, [&](size_t, const TaskOutcome &outcome) {
                if (!outcome.failure.empty() || outcome.result.empty())
                    return;
                const Json unknown = Json::parse(outcome.result);
                std::erase_if(unseen, [&](const std::string &name) {
                    return std::find(unknown.begin(), unknown.end(), name) == unknown.end();
                });
                anyRead = true;
            });
        }
        if (anyRead && !unseen.empty())
            throw Error(fmt::format("None of the models has an input named '{}'.", *unseen.begin()),
                        "switchyard info lists a model's inputs. Nothing was written.");
    }

    Json convertOne(const BatchJob &job) const
    {
        Json entry = emptyEntry(job);
        const auto warn = [&entry](const Diagnostics &warnings) {
            printWarnings(warnings);
            for (const Json &warning : warningsJson(warnings))
                entry["warnings"].push_back(warning);
        };
        try {
            Workspace workspace = m_arguments.resolve(job.input);
            const auto model = loadModel(workspace.model, workspace.options);
            if (m_update && isUpToDate(job, *model)) {
                entry["ok"] = entry["skipped"] = true;
                return entry;
            }
            for (const std::string &name :
                 m_jobs.size() > 1 ? dropUnknownPins(workspace.options, m_given, *model) : std::vector<std::string>{})
                warn({{.file = job.input, .cause = "It has no input named '" + name + "', so that pin is ignored."}});
            const auto conversion = convert(model, workspace.options);
            warn(conversion->warnings);
            if (!m_report.empty()) {
                entry["before"] = countsJson(conversion->before());
                entry["after"] = countsJson(conversion->after());
                entry["rewrites"] = rewritesJson(*conversion);
                entry["control_flow"] = controlFlowJson(*conversion);
            }
            const Feeds feeds = m_verify ? feedsOf(workspace, conversion->before()) : Feeds();
            warn(saveModel(*conversion, job.output, {job.format, m_partial, m_verify, feeds}));
            if (m_svg)
                writePicture(conversion, job.output);
            entry["ok"] = true;
        } catch (...) {
            fail(entry, describeCurrentException(), job);
        }
        return entry;
    }

    Json finishOne(const BatchJob &job, const TaskOutcome &outcome)
    {
        Json entry = outcome.failure.empty() ? Json::parse(outcome.result) : emptyEntry(job);
        if (!outcome.failure.empty()) {
            removeTemporaryFiles(job.output.parent_path(), outcome.process);
            fail(entry,
                 {.cause = outcome.failure,
                  .remedy = outcome.timedOut ? "Raise --time-limit." : "Nothing was half written."},
                 job);
        }
        const bool ok = entry["ok"].get<bool>();
        if (m_isBatch)
            printNote(fmt::format("[{}/{}] {} {}", ++m_finished, m_jobs.size(), job.input.string(),
                                  entry["skipped"].get<bool>() ? "is up to date"
                                  : ok                         ? "-> " + job.output.string()
                                                               : "failed"));
        return entry;
    }

    ModelArguments m_arguments;
    std::vector<std::string> m_models;
    std::string m_output;
    std::string m_format;
    std::string m_report;
    bool m_verify = false;
    bool m_svg = false;
    bool m_partial = false;
    bool m_update = false;
    double m_seconds = 0;
    int64_t m_processes = 1;

    ModelOptions m_given;
    std::vector<BatchJob> m_jobs;
    bool m_isBatch = false;
    size_t m_finished = 0;
};

} // namespace

std::unique_ptr<Command> makeConvertCommand()
{
    return std::make_unique<ConvertCommand>();
}

} // namespace switchyard::app
