#include "app/messages.h"
#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/debug/trace.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <sys/stat.h>
#include <unistd.h>

namespace switchyard::app {
namespace {

/// Otherwise what is printed may come to the terminal, if only through a pager.
bool printsToFile()
{
    struct stat status{};
    return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
}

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
        own.insert(own.end(),
                   {{"--json", &m_isJson, "", "Print one JSON event on each line"},
                    {"--watch", &m_watches, "TENSOR", "Also list each value that this takes; repeatable"},
                    {"--stop-on-nan", &m_stopsOnNan, "", "Stop where the first NaN is made, fed or read from a weight"},
                    {"--stop-on-inf", &m_stopsOnInfinity, "",
                     "Stop at the first infinity likewise, but not at a mask of -inf and 0"}});
        return m_arguments.around(std::move(own));
    }

    ExitStatus run() override
    {
        ModelProgress progress(m_arguments.model());
        const bool keepsProgress = printsToFile();
        const Runnable runnable = m_arguments.open();
        const TraceOptions options = {runnable.options,

                                      &runnable.conversion->before(), m_watches, m_stopsOnNan, m_stopsOnInfinity};
        const std::optional<Tensors> results = namingFile(m_arguments.model(), [&] {
            return traceRun(*runnable.graph, runnable.feeds, options, [&](const TraceEvent &event) {
                if (!keepsProgress)
                    progress.end();
                print(event);
            });
        });
        progress.end();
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
    void print(const TraceEvent &event)
    {
        if (!m_isJson && !m_hasHeading)
            printLine(traceHeading());
        m_hasHeading = true;
        m_hasSeenInfinity = m_hasSeenInfinity || event.kind == TraceEvent::Kind::Infinity;
        printLine(m_isJson ? traceJson(event) : traceRow(event));
    }

    RunArguments m_arguments;
    std::vector<std::string> m_watches;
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
