#include "app/progress.h"
#include "app/run_arguments.h"
#include "app/view_levels.h"
#include "core/pipeline/report.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/views/box_costs.h"
#include "core/views/pictures.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

constexpr size_t maxIterationRows = 40;

/// Prints the first columns flush left, and the figures flush right.
class TextTable {
public:
    TextTable(std::string heading, bool isMeasured) : m_rows{{std::move(heading), ""}}
    {
        // Arithmetic comes last, since in symbols it can be long.
        m_measures = isMeasured ? std::vector{Measure::Parameters, Measure::Time, Measure::Memory, Measure::Arithmetic}
                                : std::vector{Measure::Parameters, Measure::Arithmetic};
        for (const Measure measure : m_measures)
            m_rows[0].emplace_back(measureName(measure));
    }

    void add(int depth, const std::string &name, const std::string &what, const Cost &cost)
    {
        constexpr size_t deepestIndent = 12;
        const std::string indent(2 * std::min<size_t>(depth, deepestIndent), ' ');
        m_rows.push_back({indent + nameTail(name, 48), shortened(what, 24)});
        for (const Measure measure : m_measures)
            m_rows.back().push_back(costText(cost, measure));
    }

    void print() const
    {
        std::vector<size_t> widths(m_rows[0].size());
        for (const auto &row : m_rows) {
            for (size_t column = 0; column < row.size(); ++column)
                widths[column] = std::max(widths[column], characterCount(row[column]));
        }
        for (const auto &row : m_rows) {
            std::string line;
            for (size_t column = 0; column + 1 < row.size(); ++column) {
                const std::string padding(widths[column] - characterCount(row[column]), ' ');
                line += (column < 2 ? row[column] + padding : padding + row[column]) + "  ";
            }
            line += row.back();
            printLine(line.erase(line.find_last_not_of(' ') + 1));
        }
    }

private:
    std::vector<Measure> m_measures;
    std::vector<std::vector<std::string>> m_rows;
};

void printIterations(const RunCosts &run, std::optional<Measure> order)
{
    std::vector<IterationCost> iterations = run.iterations;
    if (order) {
        const Yardstick yardstick(*order, run.whole.total());
        std::ranges::stable_sort(iterations, std::greater(), [&](const auto &one) { return yardstick(one.cost); });
    }
    iterations.resize(std::min(iterations.size(), maxIterationRows));
    TextTable table("iteration", true);
    for (const IterationCost &iteration : iterations)
        table.add(0, iteration.name, "", iteration.cost);
    printLine("");
    table.print();
    if (const int64_t rest = run.iterationCount - std::ssize(iterations); rest > 0)
        printLine(fmt::format("and {} more; --json lists {}", rest, run.iterations.size()));
}

void explainParameters(const ParameterCount &ofFile, const ParameterCount &ofStage)
{
    if (ofFile.elements != ofStage.elements)
        printLine(fmt::format("\nConversion has merged, copied or dropped weights, so this stage has {} parameters. "
                              "--stage before counts the file's {}.",
                              groupedNumber(ofStage.elements), groupedNumber(ofFile.elements)));
}

class CostsCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"costs", "List the parameters, arithmetic, time and memory of each box of the picture",
                "Time and memory need a run, which --run, --feed, --random-inputs and --iteration each ask for.\n\n"
                "Examples:\n"
                "  switchyard costs model.onnx --dim seq=128 --expand 2 --sort arithmetic\n"
                "  switchyard costs model.pb --random-inputs --sort time"};
    }

    Options options() override
    {
        Options own = m_arguments.stageOptions();
        own.front().help = "What to count (default: after)";
        own.insert(
            own.end(),
            {{"--run", &m_runs, "", "Run the model once, and measure it"},
             {"--iteration", &m_iteration, "NAME", "List the boxes for one iteration of the run, such as while[3]"},
             {"--region", &m_region, "PATH", "List only this region, such as cond:then or while:body"},
             {"--expand", &m_expand, "N|all", "How many levels of boxes to open (default: as many as stay readable)"},
             {"--sort", &m_sort, "MEASURE", "List the dearest first", {"parameters", "arithmetic", "time", "memory"}},
             {"--json", &m_json, "", "Print one JSON object"}});
        return m_arguments.around(std::move(own));
    }

    ExitStatus run() override
    {
        const bool runs =
            m_runs || m_arguments.makesInputs() || !m_arguments.feedArguments().empty() || !m_iteration.empty();
        const std::optional<Measure> order = chosenOrder();
        if (order && needsRun(*order) && !runs)
            throw UsageError("Only a run tells the " + m_sort + ".", "Add --feed, --random-inputs or --run.");
        diagram::ViewState view{.levels = parseLevels(m_expand)};

        ModelProgress progress(m_arguments.model());
        const Stage stage = m_arguments.stage();
        const Runnable runnable =
            runs ? m_arguments.open() : Runnable{m_arguments.modelArguments().open(m_arguments.model(), {{stage}})};
        const Graph &graph = runnable.conversion->graph(stage);
        std::optional<RunCosts> run;
        const CostTable table = namingFile(m_arguments.model(), [&] {
            if (!m_region.empty())
                view.root = findRegion(graph, m_region);
            if (runs)
                run = measureRun(graph, runnable.feeds, runnable.options);
            return tabulateCosts(run ? chosenPart(*run) : estimateCosts(graph),
                                 drawStage(runnable.conversion, stage, view).picture, order);
        });
        progress.end();

        if (m_json) {
            fmt::print("{}", jsonText(costsJson(table, run ? &*run : nullptr)));
            return Done;
        }
        TextTable text("box", runs);
        text.add(0, m_iteration.empty() ? "total" : m_iteration, "", table.total);
        for (const BoxCost &box : table.boxes)
            text.add(box.depth + 1, box.name, box.what, box.cost);
        text.print();
        if (m_iteration.empty() && m_region.empty() && stage != Stage::Before)
            explainParameters(countParameters(runnable.conversion->before()), table.total.parameters);
        if (run && run->iterationCount > 0 && m_iteration.empty())
            printIterations(*run, order);
        return Done;
    }

private:
    std::optional<Measure> chosenOrder() const
    {
        const auto *found = std::ranges::find(allMeasures, m_sort, measureName);
        return found == std::end(allMeasures) ? std::nullopt : std::optional(*found);
    }

    GraphCosts chosenPart(const RunCosts &run) const
    {
        if (m_iteration.empty())
            return run.whole;
        const auto found = std::ranges::find(run.iterations, m_iteration, &IterationCost::name);
        if (found == run.iterations.end())
            throw Error("The run lists no iteration '" + printable(m_iteration) + "'.",
                        run.iterations.empty()
                            ? "It has none, so leave out --iteration."
                            : "Choose among " + quotedList(transformed(run.iterations, &IterationCost::name)) + ".");
        return run.costsOf(*found);
    }

    RunArguments m_arguments;
    std::string m_iteration;
    std::string m_region;
    std::string m_expand;
    std::string m_sort;
    bool m_runs = false;
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> makeCostsCommand()
{
    return std::make_unique<CostsCommand>();
}

} // namespace switchyard::app
