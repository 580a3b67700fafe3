#include "core/debug/value_change.h"

#include "core/debug/array_rows.h"
#include "core/support/failure.h"
#include "core/tensor/rearrange.h"

namespace switchyard {

bool hasJustMade(const Machine &machine, Value value)
{
    using enum Event::Kind;
    const Event &event = machine.event();
    const Node &node = *value.node;
    if (node.isParameter())
        return (event.kind == Iteration || event.kind == Call) && event.node == node.parent->owner
               && (event.node->regions.size() == 1 || roleOf(*event.node) == Role::Loop
                   || machine.stack().back().region == node.parent)
               && machine.hasRun(node);
    return event.node == &node && roleOf(node) != Role::LoopCond && (event.kind == Evaluated || event.kind == LoopEnd)
           && machine.value(value);
}

void requireChangeable(Value value)
{
    if (roleOf(*value.node) == Role::Constant)
        throw Error({.node = value.node->name,
                     .cause = "A constant is part of the model, so a run cannot change it.",
                     .remedy = "Change the result of a node that reads it."});
}

Tensor fitReplacement(const Machine &machine, Value value, const Tensor &given)
{
    return namingNode(value.node->name, [&] {
        const Tensor &present = machine.slotContent(value);
        if (isHandle(present.dtype()) || arrayBehind(value))
            throw Error("A variable, a list or a dataset cannot be changed by hand.",
                        "Change a value that is put into it or read from it.");
        if (given.rank() == 0)
            return math::fill(present.dims(), fitTensor(given, {present.dtype()}));
        return fitTensor(given, {present.dtype(), present.dims()});
    });
}

Tensor withElement(const Tensor &tensor, int64_t index, const Tensor &element)
{
    return math::replaceSlice(tensor.reshaped({tensor.size()}), {{index, 1}}, element).reshaped(tensor.dims());
}

} // namespace switchyard
