#include "core/workspace/debug_run.h"

namespace switchyard {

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

} // namespace switchyard
