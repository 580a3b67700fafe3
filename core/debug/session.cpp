#include "core/debug/session.h"

#include "core/debug/array_rows.h"
#include "core/debug/present_values.h"
#include "core/debug/typed_names.h"
#include "core/graph/walk.h"
#include "core/support/context.h"
#include "core/support/failure.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

Place placeOf(const Machine &machine, const ControlMap &map)
{
    const Event &event = machine.event();
    const bool isEntering = event.kind == Event::Kind::Start || event.kind == Event::Kind::Branch
                            || event.kind == Event::Kind::Call || event.kind == Event::Kind::Iteration;
    Place place = {map.nameOf(event), machine.iterations(), isEntering};
    if (event.isOfDataset())
        place.within.push_back(event.index);
    return place;
}

/// The test for a move by one iteration, from where `from` stands.
std::function<bool(const Machine &)> iterationTest(const Machine &from, Direction direction)
{
    const std::vector<Level> levels = from.stack();
    const auto innermost =
        std::find_if(levels.rbegin(), levels.rend(), [](const Level &level) { return level.iteration; });
    const Node *loop = innermost == levels.rend() ? nullptr : innermost->node;
    size_t depth = levels.rend() - innermost;
    // Backwards from a loop's end is its last iteration.
    if (direction == Direction::Backward && from.event().kind == Event::Kind::LoopEnd) {
        loop = from.event().node;
        depth = levels.size() + 1;
    }
    const bool isFunction = loop && roleOf(*loop) == Role::Plain && !iterates(*loop);
    return [loop, depth, isFunction](const Machine &machine) {
        const Event &event = machine.event();
        const bool begins = event.kind == Event::Kind::Iteration
                            || (event.kind == Event::Kind::Call && roleOf(*event.node) != Role::Call);
        // A dataset's function ends after each element; what counts is the op that draws them.
        return loop ? (begins && event.node == loop) || machine.depth() < depth - (isFunction ? 1 : 0) : begins;
    };
}

/// Nothing if the loop is not running.
std::optional<int64_t> iterationOf(const Machine &machine, const Node *loop)
{
    const std::vector<Level> levels = machine.stack();
    const auto level = std::ranges::find(levels, loop, &Level::node);
    return level == levels.end() ? std::nullopt : level->iteration;
}

Tensors fittedOutputs(const Node &node, const Tensors &outputs)
{
    return namingNode(node.name, [&] {
        if (std::ssize(outputs) != node.outputCount())
            throw Error("It has " + counted(node.outputCount(), "output") + ", not " + std::to_string(outputs.size())
                        + ".");
        Tensors fitted;
        for (int i = 0; i < node.outputCount(); ++i) {
            if (!outputs[i])
                throw Error("Its output " + std::to_string(i) + " was given no value.");
            fitted.push_back(fitTensor(outputs[i], {node.outputs[i].dtype}));
        }
        return fitted;
    });
}

} // namespace

DebugSession::DebugSession(std::shared_ptr<const Graph> graph, Feeds feeds, const DebugOptions &options)
    : m_graph(std::move(graph)),
      m_history(planRun(*m_graph, std::move(feeds), options.run), options.historyBudget, options.snapshotSpacing),
      m_map(*m_graph, options.ancestry), m_recorder(std::in_place, m_map)
{
}

const Node *DebugSession::currentNode() const
{
    return m_history.failure() ? machine().nextNode() : machine().event().node;
}

Place DebugSession::place() const
{
    if (!m_history.failure())
        return placeOf(machine(), m_map);
    return {currentNode() ? currentNode()->name : "", machine().iterations()};
}

const std::vector<std::string> &DebugSession::setBreakpoints(std::vector<Breakpoint> breakpoints)
{
    m_breakpoints = BreakpointSet(std::move(breakpoints), m_map);
    return m_breakpoints.problems();
}

inline bool DebugSession::advance()
{
    if (!m_history.advance())
        return false;
    if (step() > timeline().lastStep)
        m_recorder->observe(machine());
    return true;
}

const Stop &DebugSession::stopHere(Stop::Reason reason)
{
    m_stop = {.reason = reason, .problem = m_history.failure()};
    if (m_history.failure()) {
        const std::vector<const Node *> &missing = machine().program().missing;
        const bool isMissing = std::ranges::find(missing, currentNode()) != missing.end();
        m_stop.reason = isMissing ? Stop::Reason::MissingKernel : Stop::Reason::Failure;
        m_recorder->noteStop({TimelineMark::Kind::Failure, step(), m_stop.problem->node});
    } else if (!machine().event().node) {
        m_stop.reason = step() == 0 ? Stop::Reason::Start : Stop::Reason::Finished;
    }
    return m_stop;
}

const Stop &DebugSession::stopAtBreakpointOrHere()
{
    stopHere();
    if (m_stop.reason == Stop::Reason::Step)
        m_stop.breakpoint = m_breakpoints.hitBy(machine(), &m_stop.problem);
    if (m_stop.breakpoint) {
        m_stop.reason = Stop::Reason::Breakpoint;
        m_recorder->noteStop({TimelineMark::Kind::Breakpoint, step(), m_map.nameOf(machine().event())});
    }
    return m_stop;
}

const Stop &DebugSession::runUntil(const Test &hasArrived, Direction direction)
{
    const auto stops = [&](const Machine &at) {
        return (hasArrived && hasArrived(at)) || (!m_breakpoints.empty() && m_breakpoints.hitBy(at));
    };
    if (direction == Direction::Forward) {
        while (advance() && !stops(machine())) {
            if (isStopRequested())
                return stopHere(Stop::Reason::Interrupted);
        }
        return stopAtBreakpointOrHere();
    }
    try {
        const int64_t end = step() + (m_history.failure() ? 1 : 0);
        const bool mayStop = hasArrived || !m_breakpoints.empty();
        m_history.seek(mayStop ? m_history.findLast(end, stops).value_or(0) : 0);
    } catch (const Cancelled &) {
        return stopHere(Stop::Reason::Interrupted);
    }
    return stopAtBreakpointOrHere();
}

DebugSession::Test DebugSession::testFor(Move move, Direction direction) const
{
    if (move == Move::Continue)
        return {};
    if (move == Move::Into)
        return [](const Machine &) { return true; };
    if (move == Move::Iteration)
        return iterationTest(machine(), direction);
    const int deepest = m_map.depth(machine(), currentNode()) - (move == Move::Out ? 1 : 0);
    return [this, deepest](const Machine &at) { return m_map.depth(at, at.event().node) <= deepest; };
}

const Stop &DebugSession::move(Move move, Direction direction)
{
    return runUntil(testFor(move, direction), direction);
}

const Stop &DebugSession::runTo(NodeId node, Direction direction)
{
    return runUntil([node](const Machine &at) { return at.event().node && at.event().node->id == node; }, direction);
}

const Stop &DebugSession::followValue(Value value, Direction direction)
{
    const Node *loop = loopAround(machine().program(), *value.node);
    if (!loop)
        return move(Move::Iteration, direction);
    const bool isForward = direction == Direction::Forward;
    if (const std::optional<int64_t> present = iterationOf(machine(), loop)) {
        const int64_t wanted = *present + (isForward ? 1 : -1);
        const auto hasArrived = [&](const Machine &at) {
            const bool hasLeft = !iterationOf(at, loop);
            return hasLeft || (beginsIteration(at, loop) && at.event().index == wanted);
        };
        runUntil(hasArrived, direction);
    } else {
        // Other loops are passed over only if none is running, and if the value's own lies in that direction.
        const bool hasBegun = machine().passOf(*value.node) > 0;
        const Test usual =
            machine().iterations().empty() && hasBegun != isForward ? Test() : testFor(Move::Iteration, direction);
        runUntil([&](const Machine &at) { return beginsIteration(at, loop) || (usual && usual(at)); }, direction);
    }

    const auto hasValue = [value](const Machine &at) { return isPresent(at, *value.node) && at.value(value); };
    if (m_stop.reason != Stop::Reason::Step || !beginsIteration(machine(), loop) || hasValue(machine()))
        return m_stop;
    const auto hasLeft = [loop, index = machine().event().index](const Machine &at) {
        return iterationOf(at, loop) != index;
    };
    runUntil([&](const Machine &at) { return hasValue(at) || hasLeft(at); }, Direction::Forward);
    return m_stop.reason == Stop::Reason::Step && hasLeft(machine()) ? goToStep(step() - 1) : m_stop;
}

const Stop &DebugSession::goToStep(int64_t target)
{
    m_history.seek(target, true);
    while (step() < target && !isStopRequested() && advance()) {
    }
    return stopHere(step() < target && isStopRequested() ? Stop::Reason::Interrupted : Stop::Reason::Step);
}

void DebugSession::returnTo(int64_t target, Stop kept)
{
    const bool hadFailed = kept.reason == Stop::Reason::Failure || kept.reason == Stop::Reason::MissingKernel;
    ScopedContext uninterrupted;
    uninterrupted.stop = {};
    goToStep(target + (hadFailed ? 1 : 0));
    m_stop = std::move(kept);
}

bool DebugSession::goTo(const Place &saved)
{
    const Place wanted = {presentNodeName(m_map, saved.node).value_or(saved.node), saved.within, saved.isEntering};
    const auto hasName = [&](const Node *node) {
        return node->name == wanted.node || m_map.loopName(*node) == wanted.node;
    };
    if (!wanted.node.empty() && std::ranges::none_of(nodesWithin(m_graph->root()), hasName))
        return false;
    const auto isThere = [&] {
        if (m_map.nameOf(machine().event()) != wanted.node)
            return false;
        // A saved place need not say that it is an iteration's beginning, since no other has these numbers.
        const Place here = place();
        return here.within == wanted.within
               && (here.isEntering == wanted.isEntering || machine().event().kind == Event::Kind::Iteration);
    };
    const int64_t startStep = step();
    const Stop startStop = m_stop;
    m_history.seek(0);
    bool isFound = isThere();
    while (!isFound && !isStopRequested() && advance())
        isFound = isThere();
    isFound = isFound || (m_history.failure() && place() == wanted);
    stopHere();
    if (!isFound)
        returnTo(startStep, startStop);
    return isFound;
}

void DebugSession::explore(int64_t maxSteps)
{
    if (timeline().isComplete || m_history.failure())
        return;
    const int64_t startStep = step();
    const Stop startStop = m_stop;
    goToStep(timeline().lastStep + std::min(maxSteps, INT64_MAX - timeline().lastStep));
    returnTo(startStep, startStop);
}

const Stop &DebugSession::supplyOutputs(const Tensors &outputs, bool always)
{
    if (!m_history.failure() || !machine().canSupplyOutputs())
        throw Error("The run is not stopped at a node that failed.");
    m_history.supplyOutputs(fittedOutputs(*currentNode(), outputs), always);
    advance();
    return stopHere();
}

void DebugSession::presetOutputs(const Node &node, const Tensors &outputs)
{
    SWITCHYARD_ASSERT(m_history.furthestStep() == 0);
    m_history.presetOutputs(node.id, fittedOutputs(node, outputs));
}

const Stop &DebugSession::changeValue(Value value, const Tensor &tensor)
{
    requireChangeable(value);
    const Node &node = *value.node;
    if (!isPresent(machine(), node) || !machine().value(value))
        throw Error({.node = node.name, .cause = "It has no value now.", .remedy = "Run to where it has one."});
    ValueChange change = {
        .value = value, .tensor = fitReplacement(machine(), value, tensor), .pass = machine().passOf(node)};
    const auto madeIt = [&](const Machine &at) { return at.passOf(node) == change.pass && hasJustMade(at, value); };
    const std::optional<int64_t> made = m_history.findLast(step() + 1, madeIt);
    if (!made)
        throw Error({.node = node.name,
                     .cause = "It cannot be changed while its loop decides whether to go on, or once that has ended.",
                     .remedy = "Change a loop variable inside an iteration, or the value that the condition gives."});
    change.step = *made;
    m_history.addChange(std::move(change));
    return recordAgain(*made);
}

const Stop &DebugSession::undoChanges()
{
    if (changes().empty())
        return m_stop;
    const int64_t lastCommon = std::min(step(), changes().front().step);
    m_history.clearChanges();
    return recordAgain(lastCommon);
}

/// Runs from the start, since a timeline can be added to but not cut short.
const Stop &DebugSession::recordAgain(int64_t target)
{
    const std::vector<TimelineMark> stops = timeline().stops;
    m_recorder.emplace(m_map);
    for (const TimelineMark &stop : stops) {
        if (stop.step < target)
            m_recorder->noteStop(stop);
    }
    m_table.reset();
    m_series.reset();
    ++m_revision;
    const int64_t known = std::max(target, m_history.furthestStep());
    while (step() < known && advance()) {
    }
    m_history.seek(target);
    return stopHere();
}

std::optional<SpecialOrigin> DebugSession::findOrigin(Value value, Special special) const
{
    SpecialTracer tracer(special);
    m_history.replay(0, step(), [&tracer](const Machine &at) { return tracer.observe(at), true; });
    return tracer.originOf(machine(), value);
}

std::optional<SpecialOrigin> DebugSession::findFirstOrigin(Special special) const
{
    std::optional<SpecialOrigin> origin;
    const auto look = [&](const Machine &at) {
        if (const std::optional<SpecialArrival> arrival = findFaultyArrival(at, special))
            origin = {*arrival, at.stepCount(), at.within()};
        return !origin;
    };
    m_history.replay(0, step(), look);
    return origin;
}

void DebugSession::replay(const std::function<bool(const Machine &)> &visit) const
{
    m_history.replay(0, m_history.furthestStep(), visit);
}

Tensor DebugSession::valueAnIterationAgo(Value value) const
{
    Iterations previous = machine().iterations();
    if (previous.empty() || previous.back()-- == 0)
        return {};
    Tensor found;
    const auto isInIt = [&previous](const Machine &at) { return at.iterations() == previous; };
    const auto read = [&](const Machine &at) {
        found = isPresent(at, *value.node) ? shownValue(at, value) : Tensor();
        return true;
    };
    if (const std::optional<int64_t> last = m_history.findLast(step(), isInIt))
        m_history.replay(*last, *last, read);
    return found;
}

std::shared_ptr<const IterationTable> DebugSession::iterationTable(const TableRequest &request)
{
    // Stepping inside the loop changes only the iterations that the request ignores.
    TableRequest key = request;
    if (m_table && m_table->node && key.within.size() > m_table->within.size())
        key.within.resize(m_table->within.size());
    const bool isUpToDate =
        m_table && (m_tableStep == timeline().lastStep || (!m_table->ending.empty() && key.within == m_table->within));
    if (isUpToDate && key == m_tableRequest)
        return m_table;
    m_table = std::make_shared<IterationTable>(makeIterationTable(m_history, m_map, request));
    m_tableRequest = request;
    if (m_table->node && request.within.size() > m_table->within.size())
        m_tableRequest.within.resize(m_table->within.size());
    m_tableStep = timeline().lastStep;
    return m_table;
}

std::shared_ptr<const ValueSeries> DebugSession::seriesOf(Value value)
{
    const bool isUpToDate = m_series && m_series->value == value && m_seriesStep == timeline().lastStep
                            && m_series->firstStep <= step() && step() < m_series->endStep;
    if (!isUpToDate)
        m_series = std::make_shared<ValueSeries>(collectSeries(m_history, value));
    m_seriesStep = timeline().lastStep;
    return m_series;
}

} // namespace switchyard
