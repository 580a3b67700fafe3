#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/listing/fault_comments.h"
#include "core/views/pictures.h"

namespace switchyard::app {
namespace {

class PrintCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"print", "Print a model as text that reads like Python",
                "Examples:\n"
                "  switchyard print model.pb\n"
                "  switchyard print model.onnx --stage before --region decode:body"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({
            modelOption(m_model),
            {"--stage",
             &m_stage,
             "STAGE",
             "What to print (default: after)",
             {"before", "loops", "conds", "after", "fitted", "onnx"}},
            {"--region", &m_region, "PATH", "Print only this region, such as cond:then or while:body"},
        });
    }

    ExitStatus run() override
    {
        const Stage stage = stageFromName(m_stage).value();
        ModelProgress progress(m_model);
        const auto conversion = m_arguments.inspect(m_model, {{stage}});
        warnOfFaults(*conversion);
        const Graph &graph = conversion->graph(stage);
        const Region *region = nullptr;
        if (!m_region.empty()) {
            const diagram::RegionId id = namingFile(m_model, [&] { return findRegion(graph, m_region); });
            region = graph.find(id.owner)->regions[id.index];
        }
        std::vector<listing::Line> lines = listing::listGraph(graph, region);
        listing::commentOnFaults(lines, graph, region, conversion->faults());
        progress.end();
        for (const listing::Line &line : lines)
            printLine(line.text());
        return Done;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    std::string m_stage = "after";
    std::string m_region;
};

} // namespace

std::unique_ptr<Command> makePrintCommand()
{
    return std::make_unique<PrintCommand>();
}

} // namespace switchyard::app
