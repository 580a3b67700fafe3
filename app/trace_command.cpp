#include "app/messages.h"
#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/debug/tensor_stack.h"
#include "core/debug/trace.h"
#include "core/io/text_file.h"
#include "core/pipeline/ancestry.h"
#include "core/pipeline/feed_files.h"
#include "core/support/atomic_file.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <sys/stat.h>
#include <unistd.h>

#include <set>

namespace switchyard::app {
namespace {

/// Otherwise what is printed may come to the terminal, if only through a pager.
bool printsToFile()
{
    struct stat status{};
    return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

TraceChange parseChange(const std::string &argument)
{
    static const RE2 form(R"((?s)([^=]+?)(?:@(\d{1,18}(?:,\d{1,18})*))?=(.*))");
    TraceChange change;
    std::string iterations;
    std::string text;
    if (!RE2::FullMatch(argument, form, &change.name, &iterations, &text))
        throw UsageError("--change cannot take '" + argument + "'.", "Write it like n=6, or n@3=6 for iteration 3.");
    for (const absl::string_view number : absl::StrSplit(iterations, ',', absl::SkipEmpty()))
        change.within.push_back(std::stoll(std::string(number)));
    change.read = [text](DType dtype) { return parseFeedValue(text, {dtype}); };
    return change;
}

class TraceCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"trace", "Run a model, and list its branches, iterations, elements and NaNs",
                "A watch is a tensor, a loop variable, or an expression over them.\n\n"
                "Examples:\n"
                "  switchyard trace model.pb --feed n=6\n"
                "  switchyard trace model.pb --feed inputs.json --watch 'max(abs(state.h))' --stop-on-nan\n"
                "  switchyard trace decoder.onnx --feed inputs.json --watch attention/Softmax -o attention.npz\n"
                "  switchyard trace model.pb --feed n=6 --change n@3=8"};
    }

    Options options() override
    {
        Options own = m_arguments.stageOptions();
        own.insert(
            own.end(),
            {{"--json", &m_isJson, "", "Print one JSON event on each line"},
             {"--max-data", &m_maxData, "N",
              "In JSON, give only the dtype and shape of a tensor of more than N elements"},
             {"--watch", &m_watches, "TENSOR", "Also list each value that this takes; repeatable"},
             {"-o,--output", &m_output, "FILE", "Also save each watch to an .npz file, stacked over time"},
             {"--change", &m_changes, "NAME[@N]=VALUE",
              "Replace a tensor as it is made, in iteration N or in all; repeatable. The default stage is then conds"},
             {"--stop-on-nan", &m_stopsOnNan, "", "Stop where the first NaN is made, fed or read from a weight"},
             {"--stop-on-inf", &m_stopsOnInfinity, "",
              "Stop at the first infinity likewise, but not at a mask of -inf and 0"}});
        return m_arguments.around(std::move(own));
    }

    ExitStatus run() override
    {
        if (!m_output.empty() && (m_watches.empty() || !hasEnding(m_output, ".npz")))
            throw UsageError("--output saves the watches, as an .npz file.", "Give --watch, and end the name in .npz.");
        if (!m_output.empty() && std::set(m_watches.begin(), m_watches.end()).size() < m_watches.size())
            throw UsageError("A watch is given twice, and a file can hold it only once.");
        if (m_maxData < 0)
            throw UsageError("--max-data cannot be negative.");
        if (m_maxData != INT64_MAX && !m_isJson)
            throw UsageError("--max-data shortens the JSON, and the table is short already.", "Give --json too.");
        const std::vector<TraceChange> changes = transformed(m_changes, parseChange);
        // Simplifying merges and bypasses nodes, so after it a change would reach other readers than in the file.
        if (!changes.empty())
            m_arguments.setUsualStage(Stage::Conds);
        ModelProgress progress(m_arguments.model());
        const bool keepsProgress = printsToFile();
        const Runnable runnable = m_arguments.open(m_output);
        const TraceOptions options = {
            runnable.options, ancestryOf(*runnable.conversion), m_watches, m_stopsOnNan, m_stopsOnInfinity, changes};
        const std::optional<Tensors> results = namingFile(m_arguments.model(), [&] {
            return traceRun(*runnable.graph, runnable.feeds, options, [&](const TraceEvent &event) {
                if (!keepsProgress)
                    progress.end();
                print(event);
                if (!m_output.empty() && event.kind == TraceEvent::Kind::Watch)
                    m_watched[event.node].push_back(event.values.front());
            });
        });
        progress.end();
        if (!m_output.empty())
            saveWatches();
        if (!results) {
            printNote(m_hasSeenInfinity ? "Stopped at the first infinity." : "Stopped at the first NaN.");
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
    void saveWatches()
    {
        NamedTensors stacks;
        for (const std::string &watch : m_watches) {
            const TensorStack stack = namingNode(watch, [&] { return stackValues(m_watched[watch]); });
            printNote(watch + " is " + typeText(stack.tensor.dtype(), stack.tensor.dims()) + ": " + stack.text("value")
                      + ".");
            stacks.emplace_back(watch, stack.tensor);
        }
        writeFileAtomically(m_output, namingFile(m_output, [&] { return npzBytes(stacks); }));
    }

    void print(const TraceEvent &event)
    {
        if (!m_isJson && !m_hasHeading)
            printLine(traceHeading());
        m_hasHeading = true;
        m_hasSeenInfinity = m_hasSeenInfinity || event.kind == TraceEvent::Kind::Infinity;
        printLine(m_isJson ? traceJson(event, m_maxData) : traceRow(event));
    }

    RunArguments m_arguments;
    std::vector<std::string> m_watches;
    std::vector<std::string> m_changes;
    std::string m_output;
    std::map<std::string, Tensors> m_watched;
    int64_t m_maxData = INT64_MAX;
    bool m_isJson = false;
    bool m_stopsOnNan = false;
    bool m_stopsOnInfinity = false;
    bool m_hasHeading = false;
    bool m_hasSeenInfinity = false;
};

} // namespace

std::unique_ptr<Command> makeTraceCommand()
{
    return std::make_unique<TraceCommand>();
}

} // namespace switchyard::app
