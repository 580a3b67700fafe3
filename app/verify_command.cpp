#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/debug/verify.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

namespace switchyard::app {
namespace {

class VerifyCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {
            "verify", "Check that conversion keeps a model's meaning, or that two files agree",
            "Each feed file is one trial. Inputs that are not fed are made up, to reach both sides of each branch.\n\n"
            "Examples:\n"
            "  switchyard verify model.pb\n"
            "  switchyard verify model.pb converted.pb --feed a.npz --feed b.npz"};
    }

    Options options() override
    {
        return m_arguments.around(
            {{"OTHER", &m_other, "", "A second model, to compare with the first as both are"},
             {"--stage",
              &m_stage,
              "STAGE",
              "What to compare with before (default: after)",
              {"loops", "conds", "after", "onnx"}},
             {"--tolerance", &m_tolerance, "X", "For floats, both absolute and relative (default: 1e-5)"},
             {"--trials", &m_trials, "N", "Make up at most this many sets of inputs (default: 100)"},
             {"--save-feed", &m_savedFeed, "FILE", "Write the inputs that show a difference to this .npz file"}});
    }

    ExitStatus run() override
    {
        if (!(m_tolerance >= 0) || m_trials < 1 || m_trials > INT32_MAX)
            throw UsageError("--tolerance cannot be negative, and --trials must be at least 1.");
        VerifyOptions options = {
            .mostTrials = static_cast<int>(m_trials), .tolerance = m_tolerance, .run = m_arguments.runOptions()};
        const std::string &model = m_arguments.model();
        const Stage stage = stageFromName(m_stage).value();
        if (!m_other.empty() && stage != Stage::After)
            throw UsageError("--stage chooses among the stages of one model, so it cannot go with two.");
        m_arguments.requireNoFeedAt(m_savedFeed);
        ModelProgress progress(model);
        const auto first = m_arguments.modelArguments().open(model, settingsFor(stage), m_savedFeed);
        requireWhollyLowered(*first);
        options.secondName = m_stage;
        // A lowered node shares its origin with the nodes that lead up to it, but not its name.
        options.areStages = stage != Stage::Onnx;
        const auto second = m_other.empty() ? first : m_arguments.modelArguments().open(m_other, {}, m_savedFeed);
        if (!m_other.empty()) {
            const std::string firstName = std::filesystem::path(model).filename();
            const std::string secondName = std::filesystem::path(m_other).filename();
            const bool areTelling = firstName != secondName && !firstName.empty() && !secondName.empty();
            options.firstName = areTelling ? firstName : "the first";
            options.secondName = areTelling ? secondName : "the second";
            options.areStages = false;
        }
        announcePhase(Phase::Verifying);
        options.feeds = trialsFor(first->before());
        const Verdict verdict = namingFile(model, [&] {
            return verifyGraphs(first->before(), m_other.empty() ? first->graph(stage) : second->before(), options);
        });
        progress.end();
        if (verdict.difference)
            reportDifference(verdict, options);
        else if (verdict.failure)
            throw unverifiable(*verdict.failure, options).inFile(model);
        else
            reportAgreement(verdict, options);
        return verdict.difference ? Failed : Done;
    }

private:
    /// Each file is a trial, and each NAME=VALUE belongs to all of them.
    std::vector<Feeds> trialsFor(const Graph &before) const
    {
        std::vector<Feeds> trials;
        Feeds common;
        for (const std::string &argument : m_arguments.feedArguments()) {
            Feeds given = feedsFromArguments(std::span(&argument, 1), before);
            if (isFeedFile(argument))
                trials.push_back(std::move(given));
            else
                common = overlaid(std::move(common), std::move(given));
        }
        const Feeds saved = m_arguments.workspaceFeeds(before);
        if (trials.empty())
            trials.emplace_back();
        for (Feeds &trial : trials)
            trial = overlaid(overlaid(saved, std::move(trial)), common);
        return trials;
    }

    static Error unverifiable(Diagnostic failure, const VerifyOptions &options)
    {
        failure.cause = fmt::format("The two cannot be compared, since {} fails. {}", options.firstName, failure.cause);
        if (failure.remedy.empty())
            failure.remedy = "Give inputs on which it runs with --feed.";
        return Error(std::move(failure));
    }

    static void reportAgreement(const Verdict &verdict, const VerifyOptions &options)
    {
        printLine(printable(
            fmt::format("{} and {} agree on {} of inputs{}.", options.firstName, options.secondName,
                        counted(verdict.agreedCount, "set"),
                        verdict.failedCount ? fmt::format(", and both fail on {}", verdict.failedCount) : "")));
        if (verdict.branchCount > 0 && verdict.unreached.empty())
            printLine(fmt::format("All {} branches were reached.", verdict.branchCount));
        if (!verdict.unreached.empty())
            printLine(printable(fmt::format("{} of {} branches never reached: {}.", verdict.unreached.size(),
                                            verdict.branchCount, quotedList(verdict.unreached, 20))));
    }

    void reportDifference(const Verdict &verdict, const VerifyOptions &options) const
    {
        printLine(printable(fmt::format("{} and {} differ at node '{}'. {}", options.firstName, options.secondName,
                                        verdict.difference->node, verdict.difference->cause)));
        if (!verdict.difference->remedy.empty())
            printLine(printable(verdict.difference->remedy));
        for (const auto &[name, tensor] : verdict.differingFeeds)
            printLine(printable(fmt::format("  with {} = {}", name, summarize(tensor, 16))));
        if (!m_savedFeed.empty())
            writeFileAtomically(m_savedFeed, npzBytes({verdict.differingFeeds.begin(), verdict.differingFeeds.end()}));
    }

    RunArguments m_arguments;
    std::string m_other;
    std::string m_stage = "after";
    std::string m_savedFeed;
    double m_tolerance = VerifyOptions().tolerance;
    int64_t m_trials = VerifyOptions().mostTrials;
};

} // namespace

std::unique_ptr<Command> makeVerifyCommand()
{
    return std::make_unique<VerifyCommand>();
}

} // namespace switchyard::app
