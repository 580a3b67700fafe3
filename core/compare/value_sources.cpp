#include "core/compare/value_sources.h"

#include "core/ops/control_flow.h"

namespace switchyard {
namespace {

Values sourcesOfParameter(const Node &parameter)
{
    const Node &owner = *parameter.parent->owner;
    if (!isLoop(owner))
        return {owner.inputs.begin(), owner.inputs.end()};
    const LoopForm form = loopForm(owner);
    const int index = parameterIndex(parameter) - form.firstParameter;
    if (index < 0)
        return {};
    return index < form.carriedCount ? Values{form.first(index), form.next(index)} : Values{form.first(index)};
}

} // namespace

Values sourcesOf(Value value)
{
    const Node &node = *value.node;
    if (node.isParameter())
        return sourcesOfParameter(node);
    if (roleOf(node) == Role::Identity)
        return {node.inputs[value.index]};
    if (isLoop(node)) {
        const LoopForm form = loopForm(node);
        return {form.next(value.index), value.index < form.carriedCount ? form.first(value.index) : Value(),
                form.condition ? form.condition->results[0] : form.nextCondition, form.firstCondition, form.tripLimit};
    }
    Values sources(node.inputs.begin(), node.inputs.end());
    for (const Region *region : node.regions) {
        if (isControlFlow(roleOf(node)))
            sources.push_back(region->results[value.index]);
        else
            sources.insert(sources.end(), region->results.begin(), region->results.end());
    }
    // A constant in a branch of Switches hangs on the predicate only in this way.
    for (const Node *control : node.controlInputs) {
        if (node.inputs.empty() && control->outputCount() > 0)
            sources.push_back(control->output());
    }
    return sources;
}

} // namespace switchyard
