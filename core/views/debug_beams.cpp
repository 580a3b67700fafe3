#include "core/views/debug_beams.h"

#include "core/debug/written_search.h"
#include "core/graph/walk.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/context.h"
#include "core/support/parse_number.h"
#include "core/tensor/rearrange.h"
#include "core/views/debug_run.h"

namespace switchyard {
namespace {

/// By the names that gather_tree and gather_tree_from_array give their arguments.
BeamChoice guessBeams(const Graph &graph)
{
    const auto firstInput = [&graph](std::initializer_list<const char *> names) -> std::string {
        const auto found = std::ranges::find_if(names, [&](const char *name) { return inputNamed(graph, name); });
        return found == names.end() ? "" : *found;
    };
    if (firstInput({"parent_ids"}).empty()) {
        const std::optional<WrittenSearch> search = findWrittenSearch(graph);
        return search ? BeamChoice{.tokens = search->tokens.name(), .parents = search->parents.name()} : BeamChoice();
    }
    return {.tokens = firstInput({"step_ids", "array"}),
            .parents = firstInput({"parent_ids"}),
            .lengths = firstInput({"max_sequence_lengths", "max_lengths", "sequence_length", "lengths"}),
            .endToken = firstInput({"end_token"})};
}

bool hasNodeWithBeams(const Graph &graph)
{
    return std::ranges::any_of(nodesWithin(graph.root()), [](const Node *node) { return showsBeams(*node); });
}

/// Gathers what a named tensor is in the course of a run.
class Collector {
public:
    Collector(const std::string &name, const ControlMap &map)
    {
        if (!name.empty())
            m_expression.emplace(name, map);
    }

    void observe(const Machine &machine)
    {
        if (!m_expression || (m_whole && !m_expression->isDueAt(machine)))
            return;
        const Tensor value = m_expression->evaluate(machine);
        if (!value)
            return;
        // A loop variable's first value is not one that the loop made, and its last is.
        const Event &event = machine.event();
        const bool isCarried = event.kind == Event::Kind::Iteration || event.kind == Event::Kind::LoopEnd;
        const bool isRow = event.kind == Event::Kind::LoopEnd ? m_isVariable : !machine.iterations().empty();
        if (event.kind == Event::Kind::Iteration)
            m_isVariable = true;
        if (isRow && !value.handle() && m_expression->isDueAt(machine) && !(isCarried && event.index == 0))
            addRow(machine, value);
        m_whole = value;
    }

    /// The loop whose iterations gave the rows, or null.
    const Node *loop() const { return m_loop; }

    /// No tensor if it was not asked for, or never had a value.
    Tensor result() const
    {
        Tensors rows = m_rows;
        if (const auto *list = m_whole.handleAs<TensorList>()) {
            rows = list->items.toVector();
            std::erase(rows, Tensor());
        }
        return rows.empty() ? m_whole : math::stack(rows);
    }

private:
    void addRow(const Machine &machine, const Tensor &row)
    {
        m_rows.push_back(row);
        const Event &event = machine.event();
        m_loop = event.isOfLoop() && m_isVariable ? event.node : loopAround(machine.program(), *event.node);
    }

    std::optional<Expression> m_expression;
    const Node *m_loop = nullptr;
    Tensor m_whole;
    Tensors m_rows;
    bool m_isVariable = false;
};

class BeamFinder {
public:
    BeamFinder(const ControlMap &map, const BeamChoice &choice)
        : m_choice(choice == BeamChoice() && !hasNodeWithBeams(map.graph()) ? guessBeams(map.graph()) : choice),
          m_endNumber(parseNumber<int64_t>(m_choice.endToken)),
          m_wantsNode(m_choice.tokens.empty() || m_choice.parents.empty()),
          m_source(m_choice.tokens + " and " + m_choice.parents)
    {
        for (const std::string &name : {m_choice.tokens, m_choice.parents, m_choice.lengths, m_choice.scores,
                                        m_endNumber ? "" : m_choice.endToken}) {
            m_collectors.emplace_back(name, map);
            m_collectsAny = m_collectsAny || !name.empty();
        }
    }

    /// False once the rest of the run can add nothing.
    bool observe(const Machine &machine)
    {
        for (Collector &collector : m_collectors)
            collector.observe(machine);
        m_origins.observe(machine);
        if (m_wantsNode)
            followSearch(machine);
        if (m_wantsNode && !m_runningSearch)
            readGatherTree(machine);
        return m_wantsNode || m_collectsAny;
    }

    FoundBeams result() const
    {
        BeamSearch search = m_search;
        Tensor endToken;
        Tensor *parts[] = {&search.tokens, &search.parents, &search.lengths, &search.scores, &endToken};
        for (size_t index = 0; index < m_collectors.size(); ++index) {
            if (const Tensor collected = m_collectors[index].result())
                *parts[index] = collected;
        }
        if (endToken || m_endNumber)
            search.endToken = m_endNumber ? *m_endNumber : endToken.toInt();
        // The hypotheses are places in the search's own tensors.
        if (search.tokens != m_search.tokens || search.parents != m_search.parents
            || search.lengths != m_search.lengths)
            search.hypotheses.clear();
        if (!search.tokens || !search.parents)
            return {m_source};
        BeamOriginFinder::Origin origin =
            m_origins.originOf(search, m_choice.tokens.empty() ? m_runningSearch : m_collectors.front().loop());
        if (!search.scores)
            search.scores = origin.scores;
        return {m_source, std::move(search), std::move(origin.moments)};
    }

private:
    bool isChosen(const Node &node) const { return m_choice.node.empty() || m_choice.node == node.name; }

    void followSearch(const Machine &machine)
    {
        const Event &event = machine.event();
        if (!event.isOfLoop() || meaningOf(*event.node) != Meaning::Generate
            || !(m_runningSearch ? event.node == m_runningSearch : isChosen(*event.node)))
            return;
        m_runningSearch = event.node;
        m_source = event.node->name;
        if (event.index > 0)
            m_search = *machine.beams();
        m_wantsNode = event.kind != Event::Kind::LoopEnd;
    }

    /// Its inputs are read before it runs, since a bad parent makes it fail.
    void readGatherTree(const Machine &machine)
    {
        const Node *next = machine.nextNode();
        if (!next || !isGatherTree(*next) || !isChosen(*next))
            return;
        Tensors inputs;
        for (const Value &input : next->inputs)
            inputs.push_back(machine.value(input));
        m_wantsNode = std::ranges::count(inputs, Tensor()) > 0;
        if (!m_wantsNode) {
            m_search = beamSearchOfGatherTree(inputs);
            m_source = next->name;
        }
    }

    const BeamChoice m_choice;
    const std::optional<int64_t> m_endNumber;
    std::vector<Collector> m_collectors;
    BeamOriginFinder m_origins;
    bool m_collectsAny = false;
    bool m_wantsNode;
    const Node *m_runningSearch = nullptr;
    std::string m_source;
    BeamSearch m_search;
};

} // namespace

std::optional<int> FoundBeams::stepAt(int64_t runStep) const
{
    const auto found = std::ranges::lower_bound(moments, runStep, {}, &BeamMoment::last);
    if (found == moments.end() || found->first > runStep)
        return std::nullopt;
    return static_cast<int>(found - moments.begin());
}

bool hasBeams(const Graph &graph)
{
    const BeamChoice guess = guessBeams(graph);
    return (!guess.tokens.empty() && !guess.parents.empty()) || hasNodeWithBeams(graph);
}

FoundBeams runToBeams(const Graph &graph, const Feeds &feeds, const RunOptions &options, const BeamChoice &choice)
{
    const ControlMap map(graph);
    BeamFinder finder(map, choice);
    Machine machine(planRun(graph, feeds, options));
    for (bool goesOn = true; finder.observe(machine) && goesOn; throwIfStopped())
        goesOn = machine.step();
    return finder.result();
}

const FoundBeams &DebugRun::findBeams(const BeamChoice &choice)
{
    const std::tuple key(choice, m_session->timeline().lastStep, m_session->revision());
    if (key == m_beamsKey)
        return m_beams;
    BeamFinder finder(m_session->controlMap(), choice);
    m_session->replay([&finder](const Machine &machine) { return finder.observe(machine); });
    m_beams = finder.result();
    m_beamsKey = key;
    return m_beams;
}

} // namespace switchyard
