// The commands run, trace and verify.

#include "app/messages.h"
#include "app/run_arguments.h"
#include "core/debug/trace.h"
#include "core/debug/verify.h"
#include "core/formats/npy.h"
#include "core/formats/tensor_json.h"
#include "core/ops/state/dataset.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

namespace switchyard::app {
namespace {

NamedTensors namedResults(const Runnable &runnable, const Tensors &results)
{
    NamedTensors named;
    for (size_t i = 0; i < results.size(); ++i) {
        const std::string &name = runnable.conversion->before().outputNames[i];
        if (std::ranges::find(named, name, &NamedTensors::value_type::first) == named.end())
            named.emplace_back(name, results[i]);
        if (const auto *drawn = results[i].handleAs<DrawnDataset>(); drawn && !drawn->ending)
            printWarnings({{.cause = fmt::format("Drawing '{}' stopped after {}.", name,
                                                 counted(drawn->elements.size(), "element")),
                            .remedy = "Raise --max-elements for more."}});
    }
    return named;
}

class RunCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"run", "Run a model, and print its outputs as JSON",
                "Examples:\n"
                "  switchyard run model.pb --feed x=[1,2,3] --feed n=5\n"
                "  switchyard run saved_model --feed inputs.npz -o outputs.npz"};
    }

    Options options() override
    {
        Options own = m_arguments.stageOptions();
        own.push_back({"-o,--output", &m_output, "FILE", "Write the outputs to an .npz or a .json file instead"});
        return m_arguments.around(std::move(own));
    }

    ExitStatus run() override
    {
        const Runnable runnable = m_arguments.open();
        const NamedTensors results =
            namedResults(runnable, namingFile(m_arguments.model(), [&] {
                             return runGraph(*runnable.graph, runnable.feeds, runnable.options);
                         }));
        if (m_output.empty())
            printLine(jsonOf(results));
        else if (m_output.ends_with(".json"))
            writeFileAtomically(m_output, jsonOf(results) + "\n");
        else
            writeFileAtomically(m_output, namingFile(m_output, [&] { return npzBytes(results); }));
        return Done;
    }

private:
    static std::string jsonOf(const NamedTensors &results)
    {
        std::string text = "{";
        for (const auto &[name, tensor] : results)
            text.append(text.size() > 1 ? ",\n " : "").append(jsonQuoted(name) + ": ").append(valueJsonText(tensor));
        return text + "}";
    }

    RunArguments m_arguments;
    std::string m_output;
};

class TraceCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"trace", "Run a model, and list its branches, iterations, elements and NaNs",
                "A watch is a tensor, a loop variable, or an expression over them.\n\n"
                "Examples:\n"
                "  switchyard trace model.pb --feed n=6\n"
                "  switchyard trace model.pb --feed inputs.json --watch 'max(abs(state.h))' --stop-on-nan"};
    }

    Options options() override
    {
        Options own = m_arguments.stageOptions();
        own.insert(own.end(), {{"--json", &m_isJson, "", "Print one JSON event on each line"},
                               {"--watch", &m_watches, "TENSOR", "Also list each value that this takes; repeatable"},
                               {"--stop-on-nan", &m_stopsOnNan, "", "Stop at the first node that makes a NaN"}});
        return m_arguments.around(std::move(own));
    }

    ExitStatus run() override
    {
        const Runnable runnable = m_arguments.open();
        const TraceOptions options = {runnable.options, runnable.conversion->variableNames,
                                      &runnable.conversion->before(), m_watches, m_stopsOnNan};
        const std::optional<Tensors> results = namingFile(m_arguments.model(), [&] {
            return traceRun(*runnable.graph, runnable.feeds, options,
                            [this](const TraceEvent &event) { print(event); });
        });
        if (!results) {
            printNote("Stopped at the first NaN.");
            return Done;
        }
        const NamedTensors outputs = namedResults(runnable, *results);
        if (m_isJson)
            return Done;
        if (m_hasHeading)
            printLine("");
        for (const auto &[name, tensor] : outputs)
            printLine(printable(name + " = " + summarize(tensor, 16)));
        return Done;
    }

private:
    void print(const TraceEvent &event)
    {
        if (!m_isJson && !m_hasHeading)
            printLine(traceHeading());
        m_hasHeading = true;
        printLine(m_isJson ? traceJson(event) : traceRow(event));
    }

    RunArguments m_arguments;
    std::vector<std::string> m_watches;
    bool m_isJson = false;
    bool m_stopsOnNan = false;
    bool m_hasHeading = false;
};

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
        const auto first = m_arguments.modelArguments().open(model, settingsFor(stage));
        requireWhollyLowered(*first);
        options.secondName = m_stage;
        // A lowered node shares its origin with the nodes that lead up to it, but not its name.
        options.areStages = stage != Stage::Onnx;
        const auto second = m_other.empty() ? first : m_arguments.modelArguments().open(m_other);
        if (!m_other.empty()) {
            const std::string firstName = std::filesystem::path(model).filename();
            const std::string secondName = std::filesystem::path(m_other).filename();
            const bool areTelling = firstName != secondName && !firstName.empty() && !secondName.empty();
            options.firstName = areTelling ? firstName : "the first";
            options.secondName = areTelling ? secondName : "the second";
            options.areStages = false;
        }
        options.feeds = trialsFor(first->before());
        const Verdict verdict = namingFile(model, [&] {
            return verifyGraphs(first->before(), m_other.empty() ? first->graph(stage) : second->before(), options);
        });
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

std::unique_ptr<Command> makeRunCommand()
{
    return std::make_unique<RunCommand>();
}

std::unique_ptr<Command> makeTraceCommand()
{
    return std::make_unique<TraceCommand>();
}

std::unique_ptr<Command> makeVerifyCommand()
{
    return std::make_unique<VerifyCommand>();
}

} // namespace switchyard::app
