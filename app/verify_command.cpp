#include "app/messages.h"
#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/pipeline/check_recording.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/report.h"
#include "core/pipeline/verify_conversion.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"
#include "core/views/model_comparison.h"

#include <nlohmann/json.hpp>

#include <limits>

namespace switchyard::app {
namespace {

class VerifyCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {
            "verify", "Check that conversion keeps a model's meaning, or that two files agree",
            "Each feed file is one trial. Inputs that are not fed are made up, to reach each branch and loop body.\n"
            "With --expect there is one run, and nothing is made up.\n\n"
            "Examples:\n"
            "  switchyard verify model.pb\n"
            "  switchyard verify model.pb converted.pb --feed a.npz --feed b.npz\n"
            "  switchyard verify model.onnx model_fp16.onnx --feed inputs.npz --layers\n"
            "  switchyard verify model.onnx --feed inputs.npz --expect outputs.npz"};
    }

    Options options() override
    {
        return m_arguments.around(
            {{"OTHER", &m_other, "", "A second model, to compare with the first as both are"},
             {"--stage",
              &m_stage,
              "STAGE",
              "What to compare with before (default: after)",
              {"loops", "conds", "after", "fitted", "onnx"}},
             {"--expect", &m_recording, "FILE",
              "Compare with recorded values: an .npz or a JSON file, or an ONNX test_data_set folder"},
             {"--tolerance", &m_tolerance, "X",
              "For floats, both absolute and relative (default: 1e-5, or what suits a fused or narrower model)"},
             {"--layers", &m_listsLayers, "",
              "List the error of every tensor that the two share, and name the suspect"},
             {"--trials", &m_trials, "N", "Make up at most this many sets of inputs (default: 100)"},
             {"--save-feed", &m_savedFeed, "FILE", "Write the inputs that show a difference to this .npz file"},
             {"--json", &m_isJson, "", "Print the verdict as one JSON object"}});
    }

    ExitStatus run() override
    {
        if (!(m_tolerance >= 0 || m_tolerance == notGiven) || m_trials < 1 || m_trials > INT32_MAX)
            throw UsageError("--tolerance cannot be negative, and --trials must be at least 1.");
        if (!m_other.empty() && stage() != Stage::After)
            throw UsageError("--stage chooses among the stages of one model, so it cannot go with two.");
        if (!m_other.empty() && !m_recording.empty())
            throw UsageError("--expect judges one model, so it cannot go with two.", "Verify each of them by itself.");
        m_arguments.requireNoFeedAt(m_savedFeed);
        requireNoInputAt(m_savedFeed, feedFilesOf(std::span(&m_recording, 1)));
        const std::string &model = m_arguments.model();
        ModelProgress progress(model);
        const auto first = m_arguments.modelArguments().open(model, {{stage()}}, m_savedFeed);
        requireNoRefusals(*first, stage());
        Verdict verdict = namingFile(model, [&] {
            return !m_recording.empty() ? judgeByRecording(first)
                   : m_other.empty()    ? verifyStage(*first, stage(), startVerifying(first->before()))
                                        : compareFiles(*first);
        });
        progress.end();
        if (verdict.failure)
            verdict.failure->file = model;
        report(verdict);
        return verdict.problem() ? Failed : Done;
    }

private:
    static constexpr double notGiven = std::numeric_limits<double>::lowest();

    Stage stage() const { return stageFromName(m_stage).value(); }

    VerifyOptions startVerifying(const Graph &before) const
    {
        announcePhase(Phase::Verifying);
        return {.feeds = trialsFromArguments(m_arguments.feedArguments(), m_arguments.workspaceFeeds(before), before),
                .maxTrials = static_cast<int>(m_trials),
                .tolerance = m_tolerance == notGiven ? std::nullopt : std::optional(m_tolerance),
                .listsLayers = m_listsLayers,
                .run = m_arguments.runOptions()};
    }

    Verdict compareFiles(const Conversion &first) const
    {
        const auto second = m_arguments.modelArguments().openBeside(m_other, m_savedFeed);
        VerifyOptions options = startVerifying(first.before());
        nameSides(options, m_other);
        return verifyModels(first, *second, options);
    }

    Verdict judgeByRecording(const std::shared_ptr<const Conversion> &conversion) const
    {
        const Graph &before = conversion->before();
        VerifyOptions options = startVerifying(before);
        if (options.feeds.size() > 1)
            throw UsageError("--expect holds the values of one run, so it cannot go with several feed files.");
        // A test_data_set folder has the inputs too.
        if (m_arguments.feedArguments().empty() && std::filesystem::is_directory(m_recording))
            options.feeds = {readFeedFile(m_recording, before)};
        nameSides(options, m_recording);
        return checkAgainstRecording(conversion, stage(), readRecordedValues(m_recording, before), options);
    }

    void nameSides(VerifyOptions &options, const std::string &second) const
    {
        std::tie(options.firstName, options.secondName) = namesOfSides(m_arguments.model(), second);
    }

    void report(const Verdict &verdict) const
    {
        if (m_isJson) {
            std::string text = jsonText(verdictJson(verdict));
            printLine(text.erase(text.find_last_not_of('\n') + 1));
        } else {
            for (const auto &lines : {layerLines(verdict), verdictLines(verdict)}) {
                for (const std::string &line : lines)
                    printLine(printable(line));
            }
        }
        if (verdict.failure)
            printError(*verdict.failure);
        if (verdict.difference && !m_savedFeed.empty())
            writeFileAtomically(m_savedFeed,
                                npzBytes({verdict.difference->feeds.begin(), verdict.difference->feeds.end()}));
    }

    RunArguments m_arguments;
    std::string m_other;
    std::string m_stage = "after";
    std::string m_recording;
    std::string m_savedFeed;
    double m_tolerance = notGiven;
    int64_t m_trials = VerifyOptions().maxTrials;
    bool m_listsLayers = false;
    bool m_isJson = false;
};

} // namespace

std::unique_ptr<Command> makeVerifyCommand()
{
    return std::make_unique<VerifyCommand>();
}

} // namespace switchyard::app
