#include "core/workspace/debug_run.h"

#include "core/debug/made_inputs.h"
#include "core/graph/walk.h"
#include "core/ops/state/tensor_list.h"
#include "core/tensor/rearrange.h"
#include "core/workspace/node_details.h"

#include <charconv>

namespace switchyard {
namespace {

constexpr int64_t stepsAhead = 200'000;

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

std::optional<int64_t> numberIn(const std::string &text)
{
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

FoundBeams collectBeams(const DebugSession &session, const BeamChoice &choice, const std::stop_token &stop)
{
    const std::optional<int64_t> endNumber = numberIn(choice.endToken);
    std::vector<Collector> collectors;
    for (const std::string &name :
         {choice.tokens, choice.parents, choice.lengths, choice.scores, endNumber ? "" : choice.endToken})
        collectors.emplace_back(name, session.controlMap());

    FoundBeams found{.source = choice.tokens + " and " + choice.parents};
    BeamSearch search;
    bool wantsNode = choice.tokens.empty() || choice.parents.empty();
    session.replay(
        [&](const Machine &machine) {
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
        },
        stop);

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

Tensors parseOutputs(const Node &node, const std::vector<std::string> &texts)
{
    Tensors outputs;
    try {
        for (size_t index = 0; index < std::min(texts.size(), node.outputs.size()); ++index)
            outputs.push_back(parseFeedValue(texts[index], {node.outputs[index].dtype}));
    } catch (const Error &error) {
        throw error.atNode(node.name);
    }
    return outputs;
}

} // namespace

Value RunMoment::own(Value value, const Provenance &provenance) const
{
    if (!value)
        return {};
    if (const Node *same = graph().find(value.node->id); same && same->outputCount() == value.node->outputCount())
        return same->output(value.index);
    const Role role = roleOf(*value.node);
    for (const NodeId id : provenance.counterparts(value.node->id, stage)) {
        const Node &other = *graph().find(id);
        for (int index = 0; index < other.outputCount(); ++index) {
            const bool isLoopVariable = (role == Role::Parameter && roleOf(other) == Role::Merge)
                                        || (role == Role::Merge && other.isParameter() && value.index == 0);
            if (isLoopVariable || other.output(index).name() == value.name())
                return other.output(index);
        }
    }
    return {};
}

Tensor RunMoment::valueOf(Value value) const
{
    return value && states[value.node->id] == NodeState::Done ? machine.contentOf(machine.value(value)) : Tensor();
}

std::string RunMoment::whyAbsent(Value value) const
{
    switch (states[value.node->id]) {
    case NodeState::Unneeded:
        return "not needed";
    case NodeState::NotTaken:
        return "not taken";
    case NodeState::Dead:
        return "dead";
    case NodeState::Done:
        return isDataflowControl(roleOf(*value.node)) ? "dead" : "not needed";
    default:
        return value.node == node && hasFailed() ? "failed" : "not yet";
    }
}

Value RunMoment::findNaN(const Node *around) const
{
    Values values = around ? Values() : graph().root().results;
    for (int index = 0; around && index < around->outputCount(); ++index)
        values.push_back(around->output(index));
    if (around)
        values.insert(values.end(), around->inputs.begin(), around->inputs.end());
    const auto found =
        std::ranges::find_if(values, [this](Value value) { return holds(valueOf(value), Special::NaN); });
    return found == values.end() ? Value() : *found;
}

bool hasBeams(const Graph &graph)
{
    const BeamChoice guess = guessBeams(graph);
    return (!guess.tokens.empty() && !guess.parents.empty()) || hasGatherTree(graph);
}

DebugRun::DebugRun(std::shared_ptr<const Conversion> conversion, Stage stage, const Workspace &workspace,
                   const std::stop_token &stop)
    : m_conversion(std::move(conversion)), m_stage(stage), m_vocabulary(workspace.vocabulary)
{
    if (stage == Stage::Onnx)
        requireWhollyLowered(*m_conversion);
    const std::shared_ptr<const Graph> &graph = m_conversion->stages.at(stage);

    // An input that a cut removed may still have a value in the workspace.
    Workspace wanted = workspace;
    std::erase_if(wanted.feed, [this](const auto &entry) {
        return !m_conversion->options.inputs.empty() && !inputNamed(m_conversion->before(), entry.first);
    });
    const DebugOptions options{.names = m_conversion->variableNames};
    const Feeds given = feedsOf(wanted, m_conversion->before());
    try {
        m_session.emplace(graph, given, options);
    } catch (const Error &) {
        // If a missing value was not the cause, the same Error comes again.
        const Feeds feeds = makeWorkingFeeds(*graph, given, 0, stop);
        m_session.emplace(graph, feeds, options);
        for (const auto &[name, value] : feeds) {
            if (!given.contains(name))
                m_madeUp.push_back(name);
        }
    }
}

void DebugRun::presetOutputs(const std::map<std::string, std::vector<std::string>> &givenOutputs)
{
    for (const auto &[name, texts] : givenOutputs) {
        if (const Node *node = findNodeNamed(m_session->graph(), name))
            m_session->presetOutputs(*node, parseOutputs(*node, texts));
    }
}

void DebugRun::supplyOutputs(const std::vector<std::string> &texts)
{
    const Node *node = m_session->currentNode();
    m_session->supplyOutputs(node ? parseOutputs(*node, texts) : Tensors(), true);
}

void DebugRun::setBreakpoints(const std::vector<Breakpoint> &breakpoints)
{
    if (std::exchange(m_breakpoints, breakpoints) != breakpoints)
        m_breakpointProblems = m_session->setBreakpoints(breakpoints);
}

RunMoment DebugRun::moment() const
{
    const DebugSession &session = *m_session;
    return {m_conversion,        m_stage,
            session.machine(),   session.machine().nodeStates(),
            session.lastStop(),  session.currentNode(),
            session.place(),     session.stack(),
            m_breakpointProblems};
}

std::shared_ptr<const Timeline> DebugRun::timeline()
{
    const Timeline &now = m_session->timeline();
    if (!m_timeline || m_timeline->lastStep != now.lastStep || m_timeline->stops.size() != now.stops.size())
        m_timeline = std::make_shared<Timeline>(now);
    return m_timeline;
}

bool DebugRun::goTo(const RunPosition &position, const Provenance &provenance, const std::stop_token &stop)
{
    const auto stage = m_conversion->stages.find(position.stage);
    const Node *node =
        stage == m_conversion->stages.end() ? nullptr : findNodeNamed(*stage->second, position.place.node);
    if (m_session->goTo(position.place, stop))
        return true;
    const std::vector<NodeId> others = node ? provenance.counterparts(node->id, m_stage) : std::vector<NodeId>();
    return !others.empty()
           && m_session->goTo({m_session->graph().find(others.front())->name, position.place.within}, stop);
}

void DebugRun::lookAhead(const std::stop_token &stop)
{
    const Timeline &known = m_session->timeline();
    const bool endsInFailure = !known.stops.empty() && known.stops.back().kind == TimelineMark::Kind::Failure
                               && known.stops.back().step == known.lastStep;
    if (!endsInFailure && known.lastStep - m_session->step() < stepsAhead / 2)
        m_session->explore(stepsAhead, stop);
}

const FoundBeams &DebugRun::findBeams(const BeamChoice &choice, const std::stop_token &stop)
{
    const std::pair key(choice, m_session->timeline().lastStep);
    if (key == m_beamsKey)
        return m_beams;
    const bool guesses = choice == BeamChoice() && !hasGatherTree(m_session->graph());
    FoundBeams found = collectBeams(*m_session, guesses ? guessBeams(m_session->graph()) : choice, stop);
    if (found.search && !m_vocabulary.empty())
        found.search->vocabulary = readVocabulary(m_vocabulary);
    m_beamsKey = key;
    return m_beams = std::move(found);
}

std::vector<StreamRow> streamRows(const Timeline &timeline)
{
    std::vector<std::pair<size_t, const StreamElement *>> events;
    for (size_t stage = 0; stage < timeline.stream.size(); ++stage) {
        for (const StreamElement &element : timeline.stream[stage].elements)
            events.emplace_back(stage, &element);
    }
    std::ranges::sort(events, {}, [](const auto &event) { return event.second->step; });

    std::vector<StreamRow> rows;
    size_t lastStage = SIZE_MAX;
    for (const auto &[stage, element] : events) {
        if (stage <= std::exchange(lastStage, stage))
            rows.emplace_back(timeline.stream.size());
        rows.back()[stage] = element;
    }
    return rows;
}

} // namespace switchyard
