#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/pipeline/full_names.h"
#include "core/views/expansion_code.h"
#include "core/views/node_details.h"
#include "core/views/pictures.h"
#include "core/views/stage_code.h"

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
            {"--modules", &m_withModules, "", "Put the lines of each of the author's modules into a block"},
            {"--expansion", &m_expanded, "NODE", "Print this node in the standard ops that define it"},
        });
    }

    ExitStatus run() override
    {
        if (!m_expanded.empty() && !m_region.empty())
            throw UsageError("Give --region or --expansion, not both.");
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
        const std::vector<listing::Line> lines = m_expanded.empty()
                                                     ? listStage(*conversion, stage, region, m_withModules)
                                                     : namingFile(m_model, [&] { return listExpansion(graph); });
        progress.end();
        for (const listing::Line &line : lines)
            printLine(line.text());
        return Done;
    }

private:
    std::vector<listing::Line> listExpansion(const Graph &graph) const
    {
        const Node *node = findNodeNamed(graph, fullNodeName(graph, m_expanded));
        if (!node)
            throw Error("The stage '" + m_stage + "' has no node '" + m_expanded + "'.");
        return ExpansionCode(*node, {}).code()->lines;
    }

    ModelArguments m_arguments;
    std::string m_model;
    std::string m_stage = "after";
    std::string m_region;
    std::string m_expanded;
    bool m_withModules = false;
};

} // namespace

std::unique_ptr<Command> makePrintCommand()
{
    return std::make_unique<PrintCommand>();
}

} // namespace switchyard::app
