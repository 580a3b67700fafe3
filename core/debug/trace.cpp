#include "core/debug/trace.h"

#include "core/debug/expression.h"
#include "core/debug/special_values.h"
#include "core/support/cancel.h"

namespace switchyard {
namespace {

std::string nameInFile(const Node *node, std::string_view name, const TraceOptions &options)
{
    const Node *original = options.before && node && node->name == name ? options.before->find(node->id) : nullptr;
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
        }
    } else if (event.kind == Event::Kind::Element) {
        made = make(TraceEvent::Kind::Element);
        made->values = machine.element();
        made->kept = event.kept;
    } else if (event.kind == Event::Kind::StreamEnd) {
        made = make(TraceEvent::Kind::StreamEnd);
        made->outcome = endingText(event.ending);
    } else if (hasJustMade(machine, Special::NaN)) {
        made = make(TraceEvent::Kind::NaN);
    }
    return made;
}

} // namespace

std::optional<Tensors> traceRun(const Graph &graph, const Feeds &feeds, const TraceOptions &options,
                                const std::function<void(const TraceEvent &)> &report, const std::stop_token &stop)
{
    Machine machine(planRun(graph, feeds, options.run));
    const ControlMap map(graph, options.names);
    BranchTracker branches(map);
    std::vector<Expression> watches;
    for (const std::string &watch : options.watches)
        watches.emplace_back(watch, map);
    while (machine.step()) {
        throwIfStopped(stop);
        for (const BranchChoice &choice : branches.observe(machine))
            report({TraceEvent::Kind::Branch, nameInFile(choice.node, choice.name, options), machine.within(),
                    choice.index, choice.label()});
        const std::optional<TraceEvent> event = controlEvent(machine, map, options);
        if (event)
            report(*event);
        for (size_t i = 0; i < watches.size(); ++i) {
            if (const Tensor value = watches[i].isDueAt(machine) ? watches[i].evaluate(machine) : Tensor())
                report({.kind = TraceEvent::Kind::Watch,
                        .node = options.watches[i],
                        .within = machine.iterations(),
                        .values = {value}});
        }
        if (event && event->kind == TraceEvent::Kind::NaN && options.stopsOnNan)
            return std::nullopt;
    }
    return machine.results();
}

} // namespace switchyard
