// Finds the tensors of a beam search in a debug run.

#include "core/graph/walk.h"
#include "core/ops/values/tensor_list.h"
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
    return {.tokens = firstInput({"step_ids", "array"}),
            .parents = firstInput({"parent_ids"}),
            .lengths = firstInput({"max_sequence_lengths", "max_lengths", "sequence_length", "lengths"}),
            .endToken = firstInput({"end_token"})};
}

bool hasGatherTree(const Graph &graph)
{
    return std::ranges::any_of(nodesWithin(graph.root()), [](const Node *node) { return isGatherTree(*node); });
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
            m_rows.push_back(value);
        m_whole = value;
    }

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
    std::optional<Expression> m_expression;
    Tensor m_whole;
    Tensors m_rows;
    bool m_isVariable = false;
};

FoundBeams collectBeams(const DebugSession &session, const BeamChoice &choice)
{
    const std::optional<int64_t> endNumber = parseNumber<int64_t>(choice.endToken);
    std::vector<Collector> collectors;
    for (const std::string &name :
         {choice.tokens, choice.parents, choice.lengths, choice.scores, endNumber ? "" : choice.endToken})
        collectors.emplace_back(name, session.controlMap());

    FoundBeams found{.source = choice.tokens + " and " + choice.parents};
    BeamSearch search;
    bool wantsNode = choice.tokens.empty() || choice.parents.empty();
    session.replay([&](const Machine &machine) {
        for (Collector &collector : collectors)
            collector.observe(machine);
        // Its inputs are read before it runs, since a bad parent makes it fail.
        const Node *next = wantsNode ? machine.nextNode() : nullptr;
        if (next && isGatherTree(*next) && (choice.node.empty() || choice.node == next->name)) {
            Tensors inputs;
            for (const Value &input : next->inputs)
                inputs.push_back(machine.value(input));
            wantsNode = std::ranges::count(inputs, Tensor()) > 0;
            if (!wantsNode) {
                search = beamSearchOfGatherTree(inputs);
                found.source = next->name;
            }
        }
        return true;
    });

    Tensor endToken;
    Tensor *parts[] = {&search.tokens, &search.parents, &search.lengths, &search.scores, &endToken};
    for (size_t index = 0; index < collectors.size(); ++index) {
        if (const Tensor collected = collectors[index].result())
            *parts[index] = collected;
    }
    if (endToken || endNumber)
        search.endToken = endNumber ? *endNumber : endToken.toInt();
    if (search.tokens && search.parents)
        found.search = std::move(search);
    return found;
}

} // namespace

bool hasBeams(const Graph &graph)
{
    const BeamChoice guess = guessBeams(graph);
    return (!guess.tokens.empty() && !guess.parents.empty()) || hasGatherTree(graph);
}

const FoundBeams &DebugRun::findBeams(const BeamChoice &choice)
{
    const std::pair key(choice, m_session->timeline().lastStep);
    if (key == m_beamsKey)
        return m_beams;
    const bool guesses = choice == BeamChoice() && !hasGatherTree(m_session->graph());
    FoundBeams found = collectBeams(*m_session, guesses ? guessBeams(m_session->graph()) : choice);
    if (found.search && !m_vocabulary.empty())
        found.search->vocabulary = readVocabulary(m_vocabulary);
    m_beamsKey = key;
    return m_beams = std::move(found);
}

} // namespace switchyard
