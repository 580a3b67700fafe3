#include "core/views/debug_run.h"

#include "core/compare/made_inputs.h"
#include "core/debug/present_values.h"
#include "core/graph/walk.h"
#include "core/pipeline/ancestry.h"
#include "core/support/failure.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"
#include "core/views/node_details.h"
#include "core/views/unrolled_copies.h"
#include "core/views/workspace_feeds.h"

namespace switchyard {
namespace {

constexpr int64_t stepsAhead = 200'000;

Tensors parseOutputs(const Node &node, const std::vector<std::string> &texts)
{
    Tensors outputs;
    for (size_t index = 0; index < std::min(texts.size(), node.outputs.size()); ++index)
        outputs.push_back(
            namingNode(node.name, [&] { return parseFeedValue(texts[index], {node.outputs[index].dtype}); }));
    return outputs;
}

} // namespace

DebugRun::DebugRun(std::shared_ptr<const Conversion> conversion, Stage stage, const Workspace &workspace)
    : m_conversion(std::move(conversion)), m_stage(stage)
{
    // What a target would refuse still runs here.
    requireNoRefusals(*m_conversion, stage == Stage::Fitted ? Stage::After : stage);
    const std::shared_ptr<const Graph> &graph = m_conversion->stages.at(stage);
    const Feeds given = feedsAfterCuts(workspace, *m_conversion);
    const DebugOptions options = {.ancestry = ancestryOf(*m_conversion)};
    try {
        m_session.emplace(graph, given, options);
    } catch (const Error &) {
        // If a missing value was not the cause, the same Error comes again.
        const Feeds feeds = makeWorkingFeeds(*graph, given, 0).feeds;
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

std::string DebugRun::changeValue(Value value, const std::string &text, std::optional<int64_t> element)
{
    const Tensor old = m_session->machine().value(value);
    const Tensor given = namingNode(value.node->name, [&] {
        if (!old || old.handle())
            return Tensor(); // The session says what is wrong.
        if (!element)
            return parseFeedValue(text, {old.dtype()});
        if (*element >= old.size())
            throw Error("It has no such element now.");
        return withElement(old, *element, parseFeedValue(text, {old.dtype(), Dims()}));
    });
    const std::vector<ValueChange> earlier = m_session->changes();
    m_session->changeValue(value, given);

    const Tensor &now = m_session->machine().value(value);
    const auto textOf = [element](const Tensor &tensor) {
        return shortened(element ? elementText(tensor, *element) : summarize(tensor), 40);
    };
    const std::string place = stackText(m_session->stack());
    const auto dropped =
        std::ranges::count_if(earlier, [this](const ValueChange &change) { return change.step > m_session->step(); });
    return (element && old.size() > 1 ? "An element of '" : "'") + value.name() + "' was changed"
           + (textOf(old) == textOf(now) ? "" : " from " + textOf(old) + " to " + textOf(now))
           + (place.empty() ? "" : ", in " + place) + ". The run goes on from where it was made."
           + (dropped > 0 ? " That drops " + counted(dropped, "later change") + "." : "");
}

std::string DebugRun::whyNot(Move move, Direction direction) const
{
    const DebugSession &session = *m_session;
    const Stop::Reason reason = session.lastStop().reason;
    const bool hasFailed = reason == Stop::Reason::Failure || reason == Stop::Reason::MissingKernel;
    if (direction == Direction::Backward && session.step() == 0 && !hasFailed)
        return "The run is at its start, so there is nothing to go back to.";
    if (direction == Direction::Forward && reason == Stop::Reason::Finished)
        return "The run has ended. Step back, or run it again.";
    if (direction == Direction::Forward && hasFailed)
        return "The run cannot go past this. Step back, or change a value.";
    if (move == Move::Out && session.controlMap().depth(session.machine(), session.currentNode()) == 0)
        return "The run is in no loop or branch, so there is nothing to step out of.";
    const auto repeats = [](const Block &block) {
        return block.kind != Block::Kind::Root && block.kind != Block::Kind::Branch;
    };
    if (move == Move::Iteration && std::ranges::none_of(session.machine().program().blocks, repeats))
        return "This stage has no loop, so it has no iterations.";
    return {};
}

std::string DebugRun::move(Move move, Direction direction, Value kept)
{
    const std::string refusal = whyNot(move, direction);
    if (refusal.empty() && move == Move::Iteration && kept)
        m_session->followValue(kept, direction);
    else if (refusal.empty())
        m_session->move(move, direction);
    return refusal;
}

std::string DebugRun::runUntil(const DebugSession::Test &hasArrived, Direction direction)
{
    const std::string refusal = whyNot(Move::Continue, direction);
    if (refusal.empty())
        m_session->runUntil(hasArrived, direction);
    return refusal;
}

std::string DebugRun::runTo(NodeId id)
{
    const Node &node = *m_session->graph().find(id);
    if (m_session->machine().program().blockOfNode[id] == Program::noBlock)
        return "No output needs '" + node.name + "', so it never runs.";
    if (std::string refusal = whyNot(Move::Continue, Direction::Forward); !refusal.empty())
        return refusal;
    const bool hasEnded = m_session->runTo(id).reason == Stop::Reason::Finished;
    return hasEnded ? "The run ended without coming to '" + node.name + "' from where it stood." : "";
}

void DebugRun::setBreakpoints(const std::vector<Breakpoint> &breakpoints)
{
    if (std::exchange(m_breakpoints, breakpoints) == breakpoints)
        return;
    std::vector<Breakpoint> placed;
    m_breakpointSources.clear();
    for (size_t index = 0; index < breakpoints.size(); ++index) {
        std::ranges::move(breakpointsOnCopies(breakpoints[index], m_stage, m_conversion), std::back_inserter(placed));
        m_breakpointSources.resize(placed.size(), index);
    }
    const std::vector<std::string> &problems = m_session->setBreakpoints(std::move(placed));
    m_breakpointProblems.assign(breakpoints.size(), {});
    for (size_t index = 0; index < problems.size(); ++index)
        m_breakpointProblems[m_breakpointSources[index]] = problems[index];
}

RunMoment DebugRun::moment() const
{
    const DebugSession &session = *m_session;
    RunMoment moment = {.conversion = m_conversion,
                        .stage = m_stage,
                        .machine = session.machine(),
                        .states = session.machine().nodeStates(),
                        .stop = session.lastStop(),
                        .node = session.currentNode(),
                        .place = session.place(),
                        .stack = session.stack(),
                        .breakpointProblems = m_breakpointProblems,
                        .changes = session.changes()};
    if (std::optional<size_t> &hit = moment.stop.breakpoint; hit && *hit < m_breakpointSources.size())
        hit = m_breakpointSources[*hit];
    moment.isOver = findIdleNodes(moment.machine, moment.hasFailed());
    // A body that was not entered, or whose turn is still to come, says so already. Owners come before their nodes.
    for (const Node *node : nodesAndParametersWithin(session.graph().root())) {
        NodeState &state = moment.states[node->id];
        if (!moment.isOver[node->id])
            continue;
        const bool hadItsTurn = state == NodeState::Done || state == NodeState::Dead;
        moment.isOver[node->id] = hadItsTurn || moment.isOver[node->parent->owner->id];
        if (moment.isOver[node->id])
            state = NodeState::Waiting;
    }
    return moment;
}

std::shared_ptr<const Timeline> DebugRun::timeline()
{
    const Timeline &now = m_session->timeline();
    const bool isRevised = std::exchange(m_timelineRevision, m_session->revision()) != m_session->revision();
    if (!m_timeline || isRevised || m_timeline->lastStep != now.lastStep
        || m_timeline->stops.size() != now.stops.size())
        m_timeline = std::make_shared<Timeline>(now);
    return m_timeline;
}

bool DebugRun::goTo(const RunPosition &position, const Provenance &provenance)
{
    const auto stage = m_conversion->stages.find(position.stage);
    const Node *node =
        stage == m_conversion->stages.end() ? nullptr : findNodeNamed(*stage->second, position.place.node);
    if (m_session->goTo(position.place))
        return true;
    const std::optional<Place> place =
        node ? placeInStage(*node, position.place.within, *m_conversion, m_stage, provenance) : std::nullopt;
    return place && m_session->goTo(*place);
}

std::string DebugRun::goToOrigin(const Node *selected)
{
    const RunMoment now = moment();
    for (const Special special : {Special::NaN, Special::Infinity}) {
        Value value = now.findSpecial(selected, special);
        value = value ? value : now.findSpecial(nullptr, special);
        std::optional<SpecialOrigin> origin = value ? m_session->findOrigin(value, special) : std::nullopt;
        const std::string word = special == Special::NaN ? "NaN" : "infinity";
        const std::string subject =
            origin ? "The " + word + " in '" + value.name() + "'" : "The first " + word + " of this run";
        origin = origin ? origin : m_session->findFirstOrigin(special);
        for (const ValueChange &change : now.changes) {
            const bool isSource = !origin || (origin->step == change.step && origin->node == change.value.node);
            if (change.step <= now.step() && holds(change.tensor, special) && isSource) {
                m_session->goToStep(change.step);
                return "The " + word + " was put into '" + change.value.name() + "' by hand.";
            }
        }
        if (!origin)
            continue;
        m_session->goToStep(origin->step);
        const std::string place = stackText(m_session->stack());
        const std::string ending = place.empty() ? "." : ", in " + place + ".";
        if (origin->way == SpecialArrival::Way::Computed)
            return subject + " was made by '" + origin->node->name + "'" + ending;
        return subject + " came in here" + ending + " " + origin->text(special) + ".";
    }
    return "This run has met no NaN so far, and no infinity outside a mask.";
}

void DebugRun::lookAhead()
{
    const Timeline &known = m_session->timeline();
    const bool endsInFailure = !known.stops.empty() && known.stops.back().kind == TimelineMark::Kind::Failure
                               && known.stops.back().step == known.lastStep;
    if (!endsInFailure && known.lastStep - m_session->step() < stepsAhead / 2)
        m_session->explore(stepsAhead);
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
