#include "core/dialects/onnx/building/elementwise_terms.h"
#include "core/dialects/pytorch/ops/vocabulary.h"

#include <cmath>
#include <numbers>

namespace switchyard::pytorch {
namespace {

Term elu(Term x, double alpha, double scale, double inputScale)
{
    return where(x > 0, x * scale, expm1(x * inputScale) * (alpha * scale));
}

Term gelu(A a)
{
    const Term x = a.real("self");
    if (a.text("approximate") == "none")
        return x * (op("Erf", {x / std::numbers::sqrt2}) + 1) * 0.5;
    if (a.text("approximate") != "tanh")
        refuse("approximate a gelu in this way");
    return x * (op("Tanh", {(x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)}) + 1) * 0.5;
}

Term softmax(A a, std::string_view name)
{
    const Term x = a.real("self");
    return withRankOf(op(name, {withAnAxis(x)}, {{"axis", int64_t{a.axis("dim", x.rank())}}}), x);
}

Term unlessTraining(A a, std::string_view input)
{
    if (a.flag("train") && a.number("p") != 0)
        refuse("drop out at random, as the model does in training", exportForInference);
    return a[input];
}

} // namespace

void defineActivations(const Family &ops)
{
    ops.add("relu", "self", alsoInPlace,
            [](A a) { return isFloat(a.dtype()) ? op("Relu", {a["self"]}) : greater(a["self"], a["self"].like(0)); });
    ops.add("relu6", "self", alsoInPlace, [](A a) { return clip(a.real("self"), 0, 6); });
    ops.add("hardtanh", "self min_val=-1 max_val=1", alsoInPlace,
            [](A a) { return clip(a.real("self"), a.number("min_val"), a.number("max_val")); });
    ops.add("leaky_relu", "self negative_slope=0.01", alsoInPlace, [](A a) {
        const Term x = a.real("self");
        const double slope = a.number("negative_slope");
        return x.dtype() == DType::Float64 ? where(x > 0, x, x * slope)
                                           : op("LeakyRelu", {x}, {{"alpha", static_cast<float>(slope)}});
    });
    ops.add("prelu", "self weight", [](A a) {
        const Term x = a.real("self");
        const Term slopes = flattened(a.real("weight"));
        return where(x > 0, x, x * (x.rank() < 2 ? asScalar(slopes) : along(slopes, 1, x.rank())));
    });
    ops.add("elu", "self alpha=1 scale=1 input_scale=1", alsoInPlace,
            [](A a) { return elu(a.real("self"), a.number("alpha"), a.number("scale"), a.number("input_scale")); });
    ops.add("celu", "self alpha=1", alsoInPlace,
            [](A a) { return elu(a.real("self"), a.number("alpha"), 1, 1 / a.number("alpha")); });
    ops.add("selu", "self", alsoInPlace,
            [](A a) { return elu(a.real("self"), 1.6732632423543772, 1.0507009873554805, 1); });
    ops.add("gelu", "self approximate=none", alsoInPlace, gelu);
    ops.add("sigmoid", "self", alsoInPlace, [](A a) { return sigmoid(a.real("self")); });
    ops.add("tanh", "self", alsoInPlace, [](A a) { return op("Tanh", {a.real("self")}); });
    ops.add("silu", "self", alsoInPlace, [](A a) { return a.real("self") * sigmoid(a.real("self")); });
    ops.add("mish", "self", alsoInPlace, [](A a) { return a.real("self") * op("Tanh", {softplus(a.real("self"))}); });
    ops.add("hardsigmoid", "self", alsoInPlace, [](A a) { return clip(a.real("self") + 3, 0, 6) / 6; });
    ops.add("hardswish", "self", alsoInPlace, [](A a) { return a.real("self") * clip(a.real("self") + 3, 0, 6) / 6; });
    ops.add("log_sigmoid", "self", [](A a) { return -softplus(-a.real("self")); });
    ops.add("softplus", "self beta=1 threshold=20", [](A a) {
        const Term scaled = a.real("self") * a.number("beta");
        return where(scaled > a.number("threshold"), a.real("self"), softplus(scaled) / a.number("beta"));
    });
    ops.add("threshold", "self threshold= value=", alsoInPlace,
            [](A a) { return where(a.real("self") <= a.real("threshold"), a.real("value"), a.real("self")); });
    ops.add("hardshrink softshrink", "self lambd=0.5", [](A a) {
        const Term x = a.real("self");
        const double bound = a.number("lambd");
        return a.op() == "softshrink" ? x - clip(x, -bound, bound)
                                      : where(abs(x) <= widened(a.as("lambd", a.dtype())), 0, x);
    });
    ops.add("glu", "self dim=-1", [](A a) {
        const Terms halves = split(a.real("self"), a.integer("dim"), 2);
        return halves[0] * sigmoid(halves[1]);
    });
    ops.add("softmax.int _softmax", "self dim= dtype= half_to_float=", [](A a) { return softmax(a, "Softmax"); });
    ops.add("log_softmax.int _log_softmax",
            "self dim= dtype= half_to_float=", [](A a) { return softmax(a, "LogSoftmax"); });
    ops.add("dropout feature_dropout alpha_dropout", "input p= train=", {.sharing = Sharing::Same},
            [](A a) { return unlessTraining(a, "input"); });
    ops.add("dropout_", "self p= train=", [](A a) { return unlessTraining(a, "self"); });
    ops.add("native_dropout", "input p= train=1", [](A a) {
        const Term x = unlessTraining(a, "input");
        return Terms{x, spread(x.like(1), x)};
    });
}

} // namespace switchyard::pytorch
