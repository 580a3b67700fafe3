// Products and convolutions of floats, with the transposes and activations that are fused into them.

#include "core/dialects/onnx/contrib/definition.h"
#include "core/support/text.h"
#include "core/tensor/rearrange.h"

namespace switchyard::contrib {
namespace {

/// `side` is "A" or "B". To transpose the batch is to move the first axis to just before the last.
Term factorOf(const Call &call, int index, const std::string &side)
{
    Term x = call.wide(index);
    if (call.flag("transBatch" + side))
        x = moveAxis(x, 0, -2);
    return call.flag("trans" + side) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
}

Terms fusedMatMul(const Call &call)
{
    const Term product = op("MatMul", {factorOf(call, 0, "A"), factorOf(call, 1, "B")});
    const float alpha = floatOr(call.node(), "alpha", 1);
    return {call.narrowed(alpha == 1 ? product : product * alpha)};
}

/// The node's activation, which must be one of the standard ops in `known`.
Term activated(const Call &call, Term x, std::initializer_list<std::string_view> known, Attributes settings)
{
    const std::string name = textOr(call.node(), "activation", "");
    if (name.empty())
        return x;
    if (std::ranges::count(known, name) == 0)
        failUnable("Switchyard cannot run {} with the activation '{}'.", call.node().op.name(), nameTail(name, 60));
    return op(name, {x}, std::move(settings));
}

Terms fusedGemm(const Call &call)
{
    Attributes settings;
    for (const std::string name : {"alpha", "beta", "gamma"}) {
        if (const Attribute *value = call.node().findAttribute("activation_" + name))
            settings.set(name, *value);
    }
    const Term product =
        op("Gemm", {call.input(0), call.input(1), call[2]}, call.passedOn({"alpha", "beta", "transA", "transB"}));
    return {activated(call, product,
                      {"Elu", "HardSigmoid", "LeakyRelu", "Relu", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh",
                       "ThresholdedRelu"},
                      settings)};
}

Terms gemmFastGelu(const Call &call)
{
    const Term sums = call.plus(op("MatMul", {call.wide(0), call.wide(1)}), 2);
    return {call.narrowed(op("Gelu", {sums}, {{"approximate", std::string("tanh")}}))};
}

Terms fusedConv(const Call &call)
{
    const Term filtered = op("Conv", {call.input(0), call.input(1), call[2]}, call.passedOn(convolutionAttributes));
    const Term sums = call[3] ? filtered + call[3] : filtered;
    const std::string name = textOr(call.node(), "activation", "");
    const auto given = call.node().attributeOr<std::vector<float>>("activation_params", {});
    const size_t needed = name == "Clip" || name == "HardSigmoid" ? 2 : name == "LeakyRelu" ? 1 : 0;
    if (needed > 0 && given.size() != needed)
        fail("The activation {} needs {} in 'activation_params'.", name, counted(needed, "number"));
    if (name == "Clip")
        return {op("Clip", {sums, sums.like(given[0]), sums.like(given[1])})};
    Attributes settings;
    for (size_t i = 0; i < needed; ++i)
        settings.set(i == 0 ? "alpha" : "beta", given[i]);
    return {activated(call, sums, {"HardSigmoid", "LeakyRelu", "Relu", "Sigmoid", "Tanh"}, settings)};
}

/// The filter has its input channels last too.
Terms nhwcConv(const Call &call)
{
    const Terms inputs = {moveAxis(call.input(0), -1, 1), moveAxis(call.input(1), -1, 1), call[2]};
    return {transpose(op("Conv", inputs, call.passedOn(convolutionAttributes)), movingAxis(inputs[0].rank(), 1, -1))};
}

} // namespace

Definitions fusedOps()
{
    using enum Category;
    return {{"FusedMatMul", Math, "A B", "alpha transA transB transBatchA transBatchB", fusedMatMul},
            {"TransposeMatMul", Math, "A B", "alpha transA transB", fusedMatMul},
            {"FusedGemm", Math, "A B C",
             "activation activation_alpha activation_beta activation_gamma alpha beta transA transB", fusedGemm},
            {"GemmFastGelu", Math, "X W bias", "", gemmFastGelu},
            {"FusedConv", Network, "X W B Z",
             "activation activation_params auto_pad dilations group kernel_shape pads strides", fusedConv},
            {"NhwcConv", Network, "X W B", "auto_pad dilations group kernel_shape pads strides", nhwcConv}};
}

} // namespace switchyard::contrib
