#include "core/debug/trace.h"

#include "core/debug/array_rows.h"
#include "core/debug/typed_names.h"
#include "core/debug/value_change.h"
#include "core/debug/watch_expression.h"
#include "core/support/context.h"
#include "core/support/failure.h"

namespace switchyard {
namespace {

std::string nameInFile(const Node *node, std::string_view name, const TraceOptions &options)
{
    const Graph *before = options.ancestry.before.get();
    const Node *original = before && node && node->name == name ? before->find(node->id) : nullptr;
    return original ? original->name : std::string(name);
}

std::optional<TraceEvent> controlEvent(const Machine &machine, const ControlMap &map, const TraceOptions &options)
{
    const Event &event = machine.event();
    const auto make = [&](TraceEvent::Kind kind) {
        return TraceEvent{kind, nameInFile(event.node, map.nameOf(event), options), machine.within(), event.index};
    };
    std::optional<TraceEvent> made;
    if (event.isOfLoop()) {
        made = make(event.kind == Event::Kind::Iteration ? TraceEvent::Kind::Iteration : TraceEvent::Kind::LoopEnd);
        for (const Value &variable : machine.loopVariables()) {
            if (!machine.value(variable))
                continue;
            made->names.push_back(map.variableName(variable));
            made->values.push_back(machine.value(variable));
            made->shown.emplace_back(shownVariableName(map, variable),
                                     arrayBehind(variable) ? shownValue(machine, variable) : machine.value(variable));
        }
    } else if (event.kind == Event::Kind::Element) {
        made = make(TraceEvent::Kind::Element);
        made->values = machine.element();
        made->kept = event.kept;
    } else if (event.kind == Event::Kind::StreamEnd) {
        made = make(TraceEvent::Kind::StreamEnd);
        made->outcome = endingText(event.ending);
    }
    return made;
}

std::optional<TraceEvent> arrivalEvent(const Machine &machine, Special special, const TraceOptions &options)
{
    const std::optional<SpecialArrival> arrival = findFaultyArrival(machine, special);
    if (!arrival)
        return std::nullopt;
    const Node *reader = arrival->way == SpecialArrival::Way::Constant ? machine.event().node : nullptr;
    return TraceEvent{.kind = special == Special::NaN ? TraceEvent::Kind::NaN : TraceEvent::Kind::Infinity,
                      .node = nameInFile(arrival->node, arrival->node->name, options),
                      .within = machine.iterations(),
                      .outcome = reader ? nameInFile(reader, reader->name, options) : "",
                      .way = arrival->way};
}

/// Makes one TraceChange in the course of a run.
class Changer {
public:
    /// In quotes, an expression is one name, or the end of one.
    Changer(const TraceChange &change, const ControlMap &map)
        : m_change(change), m_values(Expression('"' + change.name + '"', map).namedValues())
    {
        std::ranges::for_each(m_values, requireChangeable);
    }

    void apply(Machine &machine)
    {
        for (const Value value : m_values) {
            if (!hasJustMade(machine, value)
                || std::ranges::mismatch(m_change.within, machine.iterations()).in1 != m_change.within.end())
                continue;
            const Tensor &old = machine.slotContent(value);
            const Tensor given =
                old.handle() ? Tensor() : namingNode(m_change.name, [&] { return m_change.read(old.dtype()); });
            machine.setSlotContent(value, fitReplacement(machine, value, given));
            m_wasMade = true;
        }
    }

    void requireMade() const
    {
        if (!m_wasMade)
            throw Error("The run never made '" + m_change.name + "' there, so it was not changed.",
                        "Watch it, to see in which iterations it has a value.");
    }

private:
    const TraceChange &m_change;
    Values m_values;
    bool m_wasMade = false;
};

} // namespace

std::optional<Tensors> traceRun(const Graph &graph, const Feeds &feeds, const TraceOptions &options,
                                const std::function<void(const TraceEvent &)> &report)
{
    const ControlMap map(graph, options.ancestry);
    BranchTracker branches(map);
    RunOptions run = options.run;
    std::vector<Expression> watches;
    for (const std::string &watch : options.watches)
        std::ranges::copy(watches.emplace_back(watch, map).namedValues(), std::back_inserter(run.watched));
    std::vector<Changer> changers;
    for (const TraceChange &change : options.changes)
        changers.emplace_back(change, map);
    Machine machine(planRun(graph, feeds, std::move(run)), false);
    for (bool goesOn = true; goesOn;) {
        goesOn = machine.step();
        throwIfStopped();
        for (Changer &changer : changers)
            changer.apply(machine);
        for (const BranchChoice &choice : goesOn ? branches.observe(machine) : std::span<const BranchChoice>())
            report({TraceEvent::Kind::Branch, nameInFile(choice.node, choice.name, options), machine.within(),
                    choice.index, choice.label()});
        const std::optional<TraceEvent> control = controlEvent(machine, map, options);
        const std::optional<TraceEvent> nan = arrivalEvent(machine, Special::NaN, options);
        const std::optional<TraceEvent> infinity =
            options.stopsOnInfinity ? arrivalEvent(machine, Special::Infinity, options) : std::nullopt;
        for (const std::optional<TraceEvent> *event : {&control, &nan, &infinity}) {
            if (*event)
                report(**event);
        }
        for (size_t i = 0; i < watches.size(); ++i) {
            if (const Tensor value = watches[i].isDueAt(machine) ? watches[i].evaluate(machine) : Tensor())
                report({.kind = TraceEvent::Kind::Watch,
                        .node = options.watches[i],
                        .within = machine.iterations(),
                        .values = {value}});
        }
        if (infinity || (nan && options.stopsOnNan))
            return std::nullopt;
    }
    std::ranges::for_each(changers, &Changer::requireMade);
    return machine.results();
}

} // namespace switchyard
