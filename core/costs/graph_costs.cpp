#include "core/costs/graph_costs.h"

#include "core/costs/arithmetic.h"
#include "core/exec/control_map.h"
#include "core/support/context.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>

namespace switchyard {
namespace {

constexpr size_t maxIterations = 10'000;
constexpr size_t maxLoggedSteps = 2'000'000;

Cost costOf(const RunCosts::Step &step)
{
    return {.arithmetic = step.arithmetic, .seconds = step.seconds, .bytes = step.bytes, .steps = 1};
}

/// Watches a machine from outside, so that an ordinary run pays nothing for it.
class Meter {
public:
    explicit Meter(const Graph &graph) : m_names(graph), m_last(graph.idLimit()), m_weightsOfNode(graph.idLimit())
    {
        m_costs.whole = {findWeights(graph), std::vector<Cost>(graph.idLimit()), true};
        m_lastUse.resize(m_costs.whole.weights.size());
        for (size_t weight = 0; weight < m_lastUse.size(); ++weight) {
            for (const NodeId node : m_costs.whole.weights[weight].nodes)
                m_weightsOfNode[node].push_back(weight);
        }
    }

    void observe(const Machine &machine, float seconds)
    {
        const Event &event = machine.event();
        if (!event.node)
            return;
        if (event.isOfLoop() && !m_open.empty() && m_open.back().loop == event.node)
            endIteration();
        if (event.kind == Event::Kind::Iteration)
            beginIteration(event);
        RunCosts::Step step{event.node->id, seconds};
        if (event.kind == Event::Kind::Evaluated && roleOf(*event.node) == Role::Plain)
            weigh(machine, *event.node, step);
        record(step);
    }

    RunCosts finish()
    {
        while (!m_open.empty())
            endIteration();
        // An iteration that the log has only a part of cannot be shown.
        std::erase_if(m_costs.iterations, [](const IterationCost &one) { return one.endStep == maxLoggedSteps; });
        return std::move(m_costs);
    }

private:
    struct OpenIteration {
        const Node *loop = nullptr;
        /// Its place among those that are listed.
        std::optional<size_t> listed;
        int64_t firstTick = 0;
    };

    struct LastEvaluation {
        std::vector<Dims> dims;
        double arithmetic = 0;
    };

    void beginIteration(const Event &event)
    {
        ++m_costs.iterationCount;
        OpenIteration open{event.node, std::nullopt, m_tick + 1};
        if (m_costs.iterations.size() < maxIterations && m_costs.log.size() < maxLoggedSteps) {
            const std::string outer = m_open.empty() ? "" : m_costs.iterations[m_open.back().listed.value()].name + " ";
            open.listed = m_costs.iterations.size();
            m_costs.iterations.push_back({.loop = event.node->id,
                                          .name = fmt::format("{}{}[{}]", outer, m_names.nameOf(event), event.index),
                                          .depth = static_cast<int>(m_open.size()),
                                          .firstStep = m_costs.log.size()});
        }
        m_open.push_back(open);
    }

    void endIteration()
    {
        if (const std::optional<size_t> listed = takeLast(m_open).listed)
            m_costs.iterations[*listed].endStep = m_costs.log.size();
    }

    void weigh(const Machine &machine, const Node &node, RunCosts::Step &step)
    {
        const Tensors inputs =
            transformed(node.inputs, [&](Value input) { return input ? machine.value(input) : Tensor(); });
        Tensors outputs;
        for (int index = 0; index < node.outputCount(); ++index)
            outputs.push_back(machine.value(node.output(index)));

        std::vector<Dims> dims = transformed(inputs, &Tensor::dims);
        for (const Tensor &output : outputs) {
            dims.push_back(output.dims());
            const auto isSource = [&output](const Tensor &input) { return storageOf(input) == storageOf(output); };
            if (!output.handle() && meaningOf(node) != Meaning::ReadVariable && std::ranges::none_of(inputs, isSource))
                step.bytes += static_cast<double>(output.byteSize());
        }
        // Counting builds a node's expansion, and in a loop the shapes seldom change.
        LastEvaluation &last = m_last[node.id];
        if (last.dims != dims)
            last = {std::move(dims), arithmeticOf(node, inputs, outputs).number().value_or(std::nan(""))};
        step.arithmetic = last.arithmetic;
    }

    void record(const RunCosts::Step &step)
    {
        ++m_tick;
        const Cost cost = costOf(step);
        m_costs.whole.nodes[step.node].addWork(cost);
        if (!m_open.empty() && m_open.front().listed && m_costs.log.size() < maxLoggedSteps)
            m_costs.log.push_back(step);
        for (const OpenIteration &open : m_open) {
            if (open.listed)
                m_costs.iterations[*open.listed].cost.addWork(cost);
        }
        // A loop takes its weights as inputs, but only its body's nodes tell which an iteration uses.
        if (!m_open.empty() && m_open.back().loop->id == step.node)
            return;
        for (const size_t weight : m_weightsOfNode[step.node]) {
            for (const OpenIteration &open : m_open) {
                if (open.listed && m_lastUse[weight] < open.firstTick)
                    m_costs.iterations[*open.listed].cost.parameters.add(m_costs.whole.weights[weight]);
            }
            m_lastUse[weight] = m_tick;
        }
    }

    const ControlMap m_names;
    RunCosts m_costs;
    /// Outermost first.
    std::vector<OpenIteration> m_open;
    std::vector<LastEvaluation> m_last;
    std::vector<std::vector<size_t>> m_weightsOfNode;
    /// By weight, the tick of the last step that used it. The first step has the tick 1.
    std::vector<int64_t> m_lastUse;
    int64_t m_tick = 0;
};

} // namespace

void Cost::addWork(const Cost &other)
{
    arithmetic += other.arithmetic;
    seconds += other.seconds;
    bytes += other.bytes;
    steps += other.steps;
}

Cost GraphCosts::total() const
{
    Cost sum;
    for (const Cost &node : nodes)
        sum.addWork(node);
    for (const Weight &weight : weights)
        sum.parameters.add(weight);
    return sum;
}

GraphCosts estimateCosts(const Graph &graph)
{
    return {findWeights(graph),
            transformed(countArithmetic(graph), [](const Count &count) { return Cost{.arithmetic = count}; })};
}

GraphCosts RunCosts::costsOf(const IterationCost &iteration) const
{
    GraphCosts part{.nodes = std::vector<Cost>(whole.nodes.size()), .isMeasured = true};
    for (size_t index = iteration.firstStep; index < iteration.endStep; ++index)
        part.nodes[log[index].node].addWork(costOf(log[index]));
    for (Weight weight : whole.weights) {
        std::erase_if(weight.nodes, [&](NodeId node) { return part.nodes[node].steps == 0 || node == iteration.loop; });
        if (!weight.nodes.empty())
            part.weights.push_back(std::move(weight));
    }
    return part;
}

RunCosts measureRun(const Graph &graph, const Feeds &feeds, const RunOptions &options)
{
    using Clock = std::chrono::steady_clock;
    Meter meter(graph);
    Machine machine(planRun(graph, feeds, options), false);
    for (bool goesOn = true; goesOn;) {
        throwIfStopped();
        const Clock::time_point start = Clock::now();
        goesOn = machine.step();
        meter.observe(machine, std::chrono::duration<float>(Clock::now() - start).count());
    }
    return meter.finish();
}

} // namespace switchyard
