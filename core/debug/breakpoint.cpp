#include "core/debug/breakpoint.h"

#include "core/debug/typed_names.h"
#include "core/graph/walk.h"

namespace switchyard {
namespace {

/// A node with regions has several events, and only one of them should stop.
bool isOwnStop(const Event &event)
{
    if (event.kind == Event::Kind::Evaluated)
        return roleOf(*event.node) == Role::Plain || event.node->regions.empty();
    if (event.kind == Event::Kind::Call)
        return roleOf(*event.node) == Role::Call;
    return event.kind == Event::Kind::Branch || event.kind == Event::Kind::Iteration
           || event.kind == Event::Kind::Element;
}

} // namespace

std::string Breakpoint::text() const
{
    std::string words = kind == Breakpoint::Kind::NaN         ? "NaN"
                        : kind == Breakpoint::Kind::Infinity  ? "Inf"
                        : kind == Breakpoint::Kind::Condition ? condition
                                                              : node;
    const auto append = [&words](const std::string &part) { words += (words.empty() ? "" : ", ") + part; };
    if (iteration || kind == Breakpoint::Kind::Iteration)
        append(iteration ? "iteration " + std::to_string(*iteration) : "each iteration");
    if (kind != Breakpoint::Kind::Condition && !condition.empty())
        append("if " + condition);
    return words;
}

std::optional<Special> Breakpoint::special() const
{
    if (kind != Kind::NaN && kind != Kind::Infinity)
        return std::nullopt;
    return kind == Kind::NaN ? Special::NaN : Special::Infinity;
}

BreakpointSet::BreakpointSet(std::vector<Breakpoint> breakpoints, const ControlMap &map)
    : m_problems(breakpoints.size())
{
    for (size_t index = 0; index < breakpoints.size(); ++index) {
        try {
            Armed armed = arm(index, std::move(breakpoints[index]), map);
            if (armed.breakpoint.isEnabled)
                m_armed.push_back(std::move(armed));
        } catch (const Error &error) {
            m_problems[index] = error.what();
        }
    }
}

BreakpointSet::Armed BreakpointSet::arm(size_t index, Breakpoint breakpoint, const ControlMap &map)
{
    Armed armed = {.index = index, .appliesTo = std::vector<bool>(map.graph().idLimit())};
    const bool isForAll = breakpoint.kind != Breakpoint::Kind::Node && breakpoint.node.empty();
    if (!breakpoint.node.empty())
        breakpoint.node = fullNodeName(map, breakpoint.node, breakpoint.kind == Breakpoint::Kind::Iteration);
    bool isFound = isForAll;
    for (const Node *node : nodesWithin(map.graph().root())) {
        const bool fits =
            breakpoint.kind != Breakpoint::Kind::Iteration || iterates(*node) || isDataflowControl(roleOf(*node));
        const bool isMeant = isForAll || (fits && !constantOf(*node) && isNamed(*node, breakpoint.node, map));
        isFound = isFound || isMeant;
        armed.appliesTo[node->id] = isMeant && std::ranges::count(breakpoint.ignored, node->name) == 0;
    }
    if (!isFound)
        throw Error("This stage runs no "
                    + std::string(breakpoint.kind == Breakpoint::Kind::Iteration ? "loop" : "node") + " '"
                    + breakpoint.node + "'.");
    if (breakpoint.kind == Breakpoint::Kind::Condition || !breakpoint.condition.empty())
        armed.condition.emplace(breakpoint.condition, map);
    armed.breakpoint = std::move(breakpoint);
    return armed;
}

bool BreakpointSet::isDue(const Armed &armed, const Machine &machine)
{
    if (const std::optional<Special> special = armed.breakpoint.special()) {
        const std::optional<SpecialArrival> arrival = findFaultyArrival(machine, *special);
        return arrival && armed.appliesTo[arrival->node->id];
    }
    if (!armed.appliesTo[machine.event().node->id])
        return false;
    switch (armed.breakpoint.kind) {
    case Breakpoint::Kind::Node:
        return isOwnStop(machine.event());
    case Breakpoint::Kind::Iteration:
        return machine.event().kind == Event::Kind::Iteration;
    default:
        return armed.condition->isDueAt(machine);
    }
}

std::optional<size_t> BreakpointSet::hitBy(const Machine &machine, std::optional<Diagnostic> *trouble) const
{
    const Event &event = machine.event();
    for (const Armed &armed : m_armed) {
        if (!event.node || !isDue(armed, machine))
            continue;
        if (const std::optional<int64_t> &wanted = armed.breakpoint.iteration) {
            const bool hasIndex = event.kind == Event::Kind::Iteration || event.kind == Event::Kind::Element;
            const Iterations within = hasIndex ? Iterations{event.index} : machine.iterations();
            if (within.empty() || within.back() != *wanted)
                continue;
        }
        try {
            if (!armed.condition || armed.condition->holdsAt(machine))
                return armed.index;
        } catch (const Error &error) {
            if (trouble)
                *trouble = {.cause = "The condition '" + armed.breakpoint.condition + "' cannot be evaluated. "
                                     + error.what()};
            return armed.index;
        }
    }
    return std::nullopt;
}

} // namespace switchyard
