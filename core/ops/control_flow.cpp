#include "core/ops/control_flow.h"

#include "core/tensor/tensor_text.h"

namespace switchyard {

LoopForm loopForm(const Node &loop)
{
    const int inputCount = static_cast<int>(loop.inputs.size());
    switch (roleOf(loop)) {
    case Role::While:
        return {.condition = loop.regions.at(0), .body = loop.regions.at(1), .carriedCount = inputCount};
    case Role::Loop:
        return {.body = loop.regions.at(0),
                .carriedCount = inputCount - 2,
                .firstInput = 2,
                .firstParameter = 2,
                .firstResult = 1};
    default:
        SWITCHYARD_ASSERT(roleOf(loop) == Role::Scan);
        return {.body = loop.regions.at(0),
                .carriedCount = inputCount - static_cast<int>(loop.attribute<int64_t>("num_scan_inputs"))};
    }
}

int parameterIndex(const Node &parameter)
{
    const std::vector<Node *> &all = parameter.parent->parameters;
    return static_cast<int>(std::ranges::find(all, &parameter) - all.begin());
}

bool isTrue(const Tensor &predicate)
{
    if (predicate.rank() > 0)
        return predicate.size() > 0;
    if (predicate.dtype() == DType::Bool)
        return predicate.values<bool>()[0];
    if (predicate.dtype() == DType::String)
        return !predicate.values<std::string>()[0].empty();
    return predicate.toDouble() != 0;
}

int chosenBranch(const Node &conditional, const Tensor &selector)
{
    if (roleOf(conditional) == Role::If) {
        if (conditional.op.isTensorFlow())
            return isTrue(selector) ? 0 : 1;
        if (selector.size() != 1)
            throw Error("The condition must hold one element, but is " + typeText(selector.dtype(), selector.dims())
                        + ".");
        return selector.toInt() != 0 ? 0 : 1;
    }
    const int64_t index = selector.toInt();
    const int64_t last = std::ssize(conditional.regions) - 1;
    return static_cast<int>(index >= 0 && index < last ? index : last);
}

} // namespace switchyard
