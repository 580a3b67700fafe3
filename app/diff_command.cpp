#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/pipeline/report.h"
#include "core/support/text.h"
#include "core/views/model_comparison.h"

#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

class DiffCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"diff", "List how two models differ: nodes, attributes, weights, inputs and outputs",
                "Nodes are paired by their places in the graphs, so a new name alone is no change. Nothing is run.\n"
                "The status is 0 if there is no change, and else 1.\n\n"
                "Examples:\n"
                "  switchyard diff old.onnx new.onnx\n"
                "  switchyard diff old.pb new.pb --stage after --json"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({
            modelOption(m_model),
            {.names = "OTHER", .target = &m_other, .help = "The model to compare it with", .required = true},
            {"--stage",
             &m_stage,
             "STAGE",
             "What to compare of each (default: before, the files as they are)",
             {"before", "loops", "conds", "after", "fitted", "onnx"}},
            {"--json", &m_isJson, "", "Print the changes as one JSON object"},
        });
    }

    ExitStatus run() override
    {
        ModelProgress progress(m_model);
        const auto first = m_arguments.inspect(m_model);
        const auto second = m_arguments.inspect(m_other);
        const auto comparison = compareModels(*first, *second, stageFromName(m_stage).value());
        progress.end();
        warnOfFaults(*first);
        warnOfFaults(*second);
        if (m_isJson) {
            std::string text = jsonText(diffJson(comparison->diff));
            printLine(text.erase(text.find_last_not_of('\n') + 1));
        } else {
            for (const std::string &line : diffLines(comparison->diff))
                printLine(printable(line));
        }
        return comparison->diff.changes.empty() ? Done : Failed;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    std::string m_other;
    std::string m_stage = "before";
    bool m_isJson = false;
};

} // namespace

std::unique_ptr<Command> makeDiffCommand()
{
    return std::make_unique<DiffCommand>();
}

} // namespace switchyard::app
