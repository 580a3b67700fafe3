#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/support/text.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/numbers.h>

#include <cmath>
#include <numbers>

namespace switchyard::onnx_ops {
namespace {

/// Before this opset, broadcasting had other rules.
constexpr int broadcastingOpset = 7;

void addUnary(const Family &family, std::initializer_list<std::pair<std::string_view, Unary>> table)
{
    for (const auto &[name, op] : table)
        family.add({name}, 1, resultDType(op, likeInput), inferSameShape, unaryKernel(op));
}

void addBinary(const Family &family, std::initializer_list<std::pair<std::string_view, Binary>> table)
{
    for (const auto &[name, op] : table)
        family.add({name}, broadcastingOpset, resultDType(op, likeInput), inferBroadcast, binaryKernel(op));
}

/// The exponent may have another dtype than the base.
void evaluatePower(KernelCall &call)
{
    const Tensor &base = call.input(0);
    const Tensor &exponent = call.input(1);
    const bool exact = isInteger(exponent.dtype()) && isInteger(base.dtype())
                       && std::ranges::all_of(exponent.toInts(), [](int64_t value) { return value >= 0; });
    const DType dtype = isFloat(base.dtype()) ? computeDType(base.dtype()) : exact ? DType::Int64 : DType::Float64;
    call.setOutput(0, cast(apply(Binary::Power, cast(base, dtype), cast(exponent, dtype)), base.dtype()));
}

Tensor boundOf(const KernelCall &call, int index, std::string_view name, const Tensor &fallback)
{
    if (call.hasInput(index))
        return scalarInput(call, index);
    return call.node().findAttribute(name) ? scalarOf(fallback.dtype(), call.attribute<float>(name)) : fallback;
}

void evaluateClip(KernelCall &call)
{
    const DType dtype = call.input(0).dtype();
    call.setOutput(0, clamp(call.input(0), boundOf(call, 1, "min", lowestOf(dtype, true)),
                            boundOf(call, 2, "max", highestOf(dtype, true))));
}

void evaluateIsInf(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const auto wanted = [&](std::string_view name) { return Tensor::scalar(intOr(call.node(), name, 1) != 0); };
    call.setOutput(0, apply(Binary::And, apply(Unary::IsInf, x),
                            choose(apply(Binary::Less, x, 0), wanted("detect_negative"), wanted("detect_positive"))));
}

Tensor numbersToText(const Tensor &x)
{
    const Tensor numbers = x.dtype() == DType::Bool ? cast(x, DType::Int32) : x;
    Tensor texts = Tensor::zeros(DType::String, x.dims());
    for (int64_t index = 0; std::string & text : texts.mutableValues<std::string>()) {
        const double value = numbers.toDouble(index);
        text = std::isnan(value)    ? "NaN"
               : !std::isinf(value) ? elementText(numbers, index)
               : value < 0          ? "-INF"
                                    : "INF";
        ++index;
    }
    return texts;
}

/// A scalar. Whole numbers are read as such, since a double does not hold every one.
Tensor numberSpelledBy(const std::string &text, DType wanted)
{
    if (int64_t whole = 0; isInteger(wanted) && absl::SimpleAtoi(text, &whole))
        return Tensor::scalar(whole);
    if (uint64_t large = 0; isInteger(wanted) && absl::SimpleAtoi(text, &large))
        return Tensor::scalar(large);
    double real = 0;
    if (!absl::SimpleAtod(text, &real))
        fail("'{}' is not a number.", shortened(printable(text), 60));
    return Tensor::scalar(real);
}

Tensor textToNumbers(const Tensor &x, DType dtype)
{
    Tensors numbers = {Tensor::zeros(dtype, {0})};
    for (const std::string &text : x.values<std::string>())
        numbers.push_back(cast(numberSpelledBy(text, dtype), dtype).reshaped({1}));
    return concat(numbers, 0).reshaped(x.dims());
}

Overflow overflowOf(const Node &node)
{
    return intOr(node, "saturate", 1) != 0 ? Overflow::Saturate : Overflow::InfinityOrNan;
}

PowerRounding roundingOf(const Node &node)
{
    const std::string mode = textOr(node, "round_mode", "up");
    if (mode != "up" && mode != "down" && mode != "nearest")
        fail("The round_mode must be up, down or nearest.");
    return mode == "up" ? PowerRounding::Up : mode == "down" ? PowerRounding::Down : PowerRounding::Nearest;
}

/// ONNX Runtime rounds so on the way to a narrow integer, although it truncates on the way to any other.
Tensor roundedAwayFromZero(const Tensor &x)
{
    return apply(Unary::Sign, x) * apply(Unary::Floor, apply(Unary::Abs, x) + 0.5);
}

Tensor castFor(const Node &node, const Tensor &x, DType dtype)
{
    const bool isText = x.dtype() == DType::String;
    if (isNarrow(dtype) && isFloat(dtype) && dtype != x.dtype())
        return castToNarrowFloat(isText ? textToNumbers(x, DType::Float64) : x, dtype, overflowOf(node),
                                 roundingOf(node));
    if (isNarrow(dtype) && isInteger(dtype) && isFloat(x.dtype()))
        return cast(roundedAwayFromZero(cast(x, DType::Float64)), dtype);
    if ((dtype == DType::String) == isText)
        return cast(x, dtype);
    return isText ? textToNumbers(x, dtype) : numbersToText(x);
}

void addCasts(const Family &family)
{
    family.add(
        {"Cast"}, 6, likeInput,
        [](InferCall &call) { call.output(0) = {inferredDType(call.node(), "to", DType::Unknown), call.shape(0)}; },
        [](KernelCall &call) {
            call.setOutput(0, castFor(call.node(), call.input(0), dtypeOr(call.node(), "to", DType::Unknown)));
        });
    family.add(
        {"CastLike"}, 15, likeInput, [](InferCall &call) { call.output(0) = {call.dtype(1), call.shape(0)}; },
        [](KernelCall &call) { call.setOutput(0, castFor(call.node(), call.input(0), call.input(1).dtype())); });
}

void addArithmetic(const Family &family)
{
    using enum Unary;
    addUnary(family, {{"Abs", Abs},     {"Neg", Negate},  {"Sign", Sign}, {"Reciprocal", Reciprocal},
                      {"Sqrt", Sqrt},   {"Exp", Exp},     {"Log", Log},   {"Sin", Sin},
                      {"Cos", Cos},     {"Tan", Tan},     {"Asin", Asin}, {"Acos", Acos},
                      {"Atan", Atan},   {"Sinh", Sinh},   {"Cosh", Cosh}, {"Asinh", Asinh},
                      {"Acosh", Acosh}, {"Atanh", Atanh}, {"Erf", Erf},   {"Floor", Floor},
                      {"Ceil", Ceil},   {"Round", Round}});
    addBinary(family,
              {{"Add", Binary::Add}, {"Sub", Binary::Subtract}, {"Mul", Binary::Multiply}, {"Div", Binary::Divide}});
    family.add({"Pow"}, broadcastingOpset, likeInput, inferBroadcast, evaluatePower);
    family.add({"Mod"}, 10, likeInput, inferBroadcast, [](KernelCall &call) {
        const Binary op = intOr(call.node(), "fmod", 0) != 0 ? Binary::TruncateMod : Binary::FloorMod;
        call.setOutput(0, apply(op, call.input(0), call.input(1)));
    });
    family.add({"Max"}, 1, likeInput, inferBroadcast, foldingKernel(Binary::Maximum));
    family.add({"Min"}, 1, likeInput, inferBroadcast, foldingKernel(Binary::Minimum));
    family.add({"Sum"}, 1, likeInput, inferBroadcast, foldingKernel(Binary::Add));
    family.add({"Mean"}, 1, likeInput, inferBroadcast, [](KernelCall &call) {
        Tensor sum = widened(call.input(0));
        for (int index = 1; index < call.inputCount(); ++index)
            sum = sum + widened(call.input(index));
        call.setOutput(0, cast(apply(Binary::Divide, sum, call.inputCount()), call.input(0).dtype()));
    });
    family.add({"Clip"}, 1, likeInput, inferSameShape, evaluateClip);
}

void addLogic(const Family &family)
{
    addUnary(family, {{"Not", Unary::Not}, {"BitwiseNot", Unary::Not}, {"IsNaN", Unary::IsNan}});
    addBinary(family, {{"Equal", Binary::Equal},
                       {"Less", Binary::Less},
                       {"LessOrEqual", Binary::LessEqual},
                       {"Greater", Binary::Greater},
                       {"GreaterOrEqual", Binary::GreaterEqual},
                       {"And", Binary::And},
                       {"Or", Binary::Or},
                       {"Xor", Binary::Xor},
                       {"BitwiseAnd", Binary::And},
                       {"BitwiseOr", Binary::Or},
                       {"BitwiseXor", Binary::Xor}});
    family.add({"BitShift"}, 11, likeInput, inferBroadcast, [](KernelCall &call) {
        const Binary op = call.attribute<std::string>("direction") == "LEFT" ? Binary::ShiftLeft : Binary::ShiftRight;
        call.setOutput(0, apply(op, call.input(0), call.input(1)));
    });
    family.add({"IsInf"}, 10, DType::Bool, inferSameShape, evaluateIsInf);
    family.add(
        {"Where"}, 9, likeInput,
        [](InferCall &call) {
            call.output(0).dtype = call.dtype(call.dtype(1) == DType::Unknown ? 2 : 1);
            inferBroadcast(call);
        },
        [](KernelCall &call) { call.setOutput(0, choose(call.input(0), call.input(1), call.input(2))); },
        InputRange{1, 3});
}

Tensor elu(const Tensor &x, const Tensor &exponent, double alpha)
{
    return choose(apply(Binary::Less, x, 0), apply(Unary::Expm1, exponent) * alpha, x);
}

Tensor gelu(const Tensor &x, const Node &node)
{
    if (textOr(node, "approximate", "none") == "tanh")
        return x * 0.5 * (apply(Unary::Tanh, (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
    return x * 0.5 * (apply(Unary::Erf, x * (std::numbers::sqrt2 / 2)) + 1);
}

void addActivations(const Family &family)
{
    using enum Unary;
    addUnary(family,
             {{"Relu", Relu}, {"Sigmoid", Sigmoid}, {"Tanh", Tanh}, {"Softplus", Softplus}, {"Softsign", Softsign}});
    addBinary(family, {{"PRelu", Binary::LeakyRelu}});

    using X = const Tensor &;
    using N = const Node &;
    const auto add = [&family](std::string_view name, int firstOpset, Tensor (*formula)(X, N)) {
        family.add({name}, firstOpset, likeInput, inferSameShape, [formula](KernelCall &call) {
            const Tensor &x = call.input(0);
            call.setOutput(
                0, cast(formula(isFloat(x.dtype()) ? widened(x) : cast(x, DType::Float64), call.node()), x.dtype()));
        });
    };
    add("LeakyRelu", 1, [](X x, N node) { return apply(Binary::LeakyRelu, x, floatOr(node, "alpha", 0.01F)); });
    add("Elu", 1, [](X x, N node) { return elu(x, x, floatOr(node, "alpha", 1)); });
    add("Selu", 6, [](X x, N node) {
        return elu(x, x, floatOr(node, "alpha", 1.67326319F)) * floatOr(node, "gamma", 1.05070102F);
    });
    add("Celu", 12,
        [](X x, N node) { return elu(x, x * (1.0 / floatOr(node, "alpha", 1)), floatOr(node, "alpha", 1)); });
    add("ThresholdedRelu", 1, [](X x, N node) {
        return choose(apply(Binary::Greater, x, floatOr(node, "alpha", 1)), x, scalarOf(x.dtype(), 0));
    });
    add("HardSigmoid", 1, [](X x, N node) {
        return apply(Binary::Minimum, apply(Relu, x * floatOr(node, "alpha", 0.2F) + floatOr(node, "beta", 0.5F)), 1);
    });
    add("Gelu", 20, gelu);
}

/// A scale or a zero point: one for the tensor, one for each place along an axis, or one for each block of places.
Tensor quantizationParameter(const KernelCall &call, int index)
{
    if (!call.hasInput(index))
        return Tensor::scalar(0.0F);
    const Tensor &x = call.input(0);
    const Tensor given = cast(call.input(index), DType::Float32);
    if (given.size() == 1)
        return given.reshaped({});
    const int axis = normalizeAxis(intOr(call.node(), "axis", 1), x.rank());
    const int64_t block = intOr(call.node(), "block_size", 0);
    if (block <= 0)
        return alongAxis(given, x, axis);
    sameDims(given.dims(), withDim(x.dims(), axis, divideRoundingUp(x.dim(axis), block)));
    return gather(given, iota(x.dim(axis)) / Tensor::scalar(block), axis);
}

/// `read` is dtypeOr for a kernel, and inferredDType for a rule.
DType quantizedDType(const Node &node, DType fallback, decltype(dtypeOr) read = dtypeOr)
{
    return intOr(node, "output_dtype", 0) != 0 ? read(node, "output_dtype", fallback) : fallback;
}

void evaluateQuantize(KernelCall &call)
{
    const DType dtype = quantizedDType(call.node(), call.hasInput(2) ? call.input(2).dtype() : DType::UInt8);
    const DType scaleDType = call.input(1).dtype();
    const DType precision = intOr(call.node(), "precision", 0) != 0 ? dtypeOr(call.node(), "precision", dtype)
                            : bitWidth(scaleDType) == 16            ? scaleDType
                                                                    : DType::Float32;
    const Tensor steps =
        cast(cast(call.input(0), precision) / cast(quantizationParameter(call, 1), precision), DType::Float32);
    const Tensor zeroPoint = quantizationParameter(call, 2);
    if (isNarrow(dtype) && isFloat(dtype))
        call.setOutput(0, castToNarrowFloat(steps + zeroPoint, dtype, overflowOf(call.node())));
    else
        call.setOutput(0, roundedInto(steps, zeroPoint, dtype));
}

void evaluateDequantize(KernelCall &call)
{
    const Tensor steps = cast(call.input(0), DType::Float32) - quantizationParameter(call, 2);
    call.setOutput(0, cast(steps * quantizationParameter(call, 1), quantizedDType(call.node(), call.input(1).dtype())));
}

void evaluateDynamicQuantize(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims axes = axisRange(0, x.rank());
    const Tensor low = apply(Binary::Minimum, reduce(Reduction::Min, x, axes, false), 0);
    const Tensor span = apply(Binary::Maximum, reduce(Reduction::Max, x, axes, false), 0) - low;
    const Tensor scale = span.toDouble() == 0 ? Tensor::scalar(1.0F) : apply(Binary::Divide, span, 255);
    const Tensor zero = quantize(0 - low, scale, Tensor::scalar(0.0F), DType::UInt8);
    call.setOutput(0, quantize(x, scale, cast(zero, DType::Float32), DType::UInt8));
    call.setOutput(1, scale);
    call.setOutput(2, zero);
}

void addQuantizers(const Family &family)
{
    family.add(
        {"QuantizeLinear"}, 10, DType::UInt8,
        [](InferCall &call) {
            call.output(0) = {
                quantizedDType(call.node(), call.hasInput(2) ? call.dtype(2) : DType::UInt8, inferredDType),
                call.shape(0)};
        },
        evaluateQuantize);
    family.add(
        {"DequantizeLinear"}, 10, DType::Float32,
        [](InferCall &call) {
            call.output(0) = {quantizedDType(call.node(), call.dtype(1), inferredDType), call.shape(0)};
        },
        evaluateDequantize);
    family.add(
        {"DynamicQuantizeLinear"}, 11, DType::UInt8,
        [](InferCall &call) {
            inferSameShape(call);
            call.output(1) = {DType::Float32, Shape::scalar()};
            call.setShape(2, Shape::scalar());
        },
        evaluateDynamicQuantize);
}

} // namespace

void addElementwiseOps(OpRegistry &ops)
{
    addArithmetic({ops, Category::Math});
    addCasts({ops, Category::Math});
    addQuantizers({ops, Category::Math});
    addLogic({ops, Category::Logic});
    addActivations({ops, Category::Activation});
}

} // namespace switchyard::onnx_ops
