#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/debug/trace.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/support/atomic_file.h"

namespace switchyard::app {
namespace {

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
        const bool isJson = hasEnding(m_output, ".json");
        if (!m_output.empty() && !isJson && !hasEnding(m_output, ".npz"))
            throw UsageError("The ending of '" + m_output + "' names no format.", "End it in .npz or .json.");
        ModelProgress progress(m_arguments.model());
        const Runnable runnable = m_arguments.open(m_output);
        const NamedTensors results =
            namedResults(runnable, namingFile(m_arguments.model(), [&] {
                             return runGraph(*runnable.graph, runnable.feeds, runnable.options);
                         }));
        progress.end();
        if (m_output.empty())
            printLine(jsonOf(results));
        else if (isJson)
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

} // namespace

std::unique_ptr<Command> makeRunCommand()
{
    return std::make_unique<RunCommand>();
}

} // namespace switchyard::app
