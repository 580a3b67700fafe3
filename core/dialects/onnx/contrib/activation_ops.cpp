// Activations, and the biases that are fused into them.

#include "core/dialects/onnx/contrib/definition.h"

namespace switchyard::contrib {
namespace {

Term withBias(const Call &call)
{
    return call.wide(0) + widened(call.shaped(1, {call.input(0).shape().dim(-1)}));
}

Terms gelu(const Call &call)
{
    return {op("Gelu", {call.input(0)})};
}

Terms biasGelu(const Call &call)
{
    return {call.narrowed(op("Gelu", {withBias(call)}))};
}

Terms fastGelu(const Call &call)
{
    const Term x = call[1] ? withBias(call) : call.wide(0);
    return {call.narrowed(op("Gelu", {x}, {{"approximate", std::string("tanh")}}))};
}

Terms quickGelu(const Call &call)
{
    const Term x = call.wide(0);
    return {call.narrowed(x * op("Sigmoid", {x * floatOr(call.node(), "alpha", 1.702F)}))};
}

/// The second half of the channels gates the first.
Terms biasSplitGelu(const Call &call)
{
    const Terms halves = split(withBias(call), -1, 2);
    return {call.narrowed(halves[0] * op("Gelu", {halves[1]}))};
}

Terms biasAdd(const Call &call)
{
    return {call.narrowed(withBias(call) + call.wide(2))};
}

/// The axes from `axis` on make one row. The bias has fewer rows than the data: each serves a run of them if the
/// broadcast is inner, and otherwise they repeat in turn.
Terms biasSoftmax(const Call &call)
{
    const Term x = call.wide(0);
    const Term length = productOf(dimsOf(x, intOr(call.node(), "axis", 1)));
    const Term bias = reshape(call.wide(1), {-1, length});
    const Term sums = call.node().attribute<int64_t>("is_inner_broadcast") != 0
                          ? reshape(x, {dimOf(bias, 0), -1, length}) + unsqueeze(bias, {1})
                          : reshape(x, {-1, dimOf(bias, 0), length}) + bias;
    return {call.narrowed(reshape(op("Softmax", {sums}), {shapeOf(x)}))};
}

} // namespace

Definitions activationOps()
{
    using enum Category;
    return {{"Gelu", Activation, "X", "", gelu},
            {"BiasGelu", Activation, "A B", "", biasGelu},
            {"FastGelu", Activation, "X bias", "", fastGelu},
            {"QuickGelu", Activation, "X", "alpha", quickGelu},
            {"BiasSplitGelu", Activation, "X bias", "", biasSplitGelu},
            {"BiasAdd", Math, "X bias skip", "", biasAdd},
            {"BiasSoftmax", Activation, "data bias", "axis is_inner_broadcast", biasSoftmax}};
}

} // namespace switchyard::contrib
