// Ops on tensors of 8-bit integers that have a scale and a zero point, which follow them among the inputs.

#include "core/dialects/onnx/contrib/definition.h"
#include "core/tensor/rearrange.h"

namespace switchyard::contrib {
namespace {

Term dequantized(const Call &call, int index)
{
    return op("DequantizeLinear", {call.input(index), asScalar(call.input(index + 1)), call[index + 2]});
}

/// The zero point that follows the scale in input `index`. Without one, the result has the dtype of input 0.
Term zeroOfResult(const Call &call, int index)
{
    return asScalar(call[index + 1] ? call[index + 1] : call.input(0).like(0));
}

/// With the scale in input `index`.
Term quantized(const Call &call, Term x, int index)
{
    return op("QuantizeLinear", {x, asScalar(call.input(index)), zeroOfResult(call, index)});
}

Terms standardQuantizer(const Call &call)
{
    return {op(call.node().op.name(), {call.input(0), call.input(1), call[2]}, call.passedOn({"axis"}))};
}

/// The standard op that QLinearAdd, say, stands for.
std::string floatOpOf(const Call &call)
{
    return call.node().op.name().substr(std::string_view("QLinear").size());
}

Terms qLinearUnary(const Call &call)
{
    return {quantized(call, op(floatOpOf(call), {dequantized(call, 0)}, call.passedOn({"alpha"})), 3)};
}

Terms qLinearBinary(const Call &call)
{
    return {quantized(call, op(floatOpOf(call), {dequantized(call, 0), dequantized(call, 3)}), 6)};
}

Terms qLinearWhere(const Call &call)
{
    const Term chosen = where(call.input(0), dequantized(call, 1), dequantized(call, 4));
    return {op("QuantizeLinear", {chosen, asScalar(call.input(7)), asScalar(call.input(8))})};
}

Terms qLinearConcat(const Call &call)
{
    Terms parts = {dequantized(call, 2)};
    for (int index = 5; index < std::ssize(call.node().inputs); index += 3)
        parts.push_back(dequantized(call, index));
    const Term joined = concat(parts, call.node().attribute<int64_t>("axis"));
    return {op("QuantizeLinear", {joined, asScalar(call.input(0)), asScalar(call.input(1))})};
}

/// ONNX Runtime rounds the number of steps down, and caps the result at 255 whatever its dtype. So an int8 probability
/// that rounds to 128 wraps to -128, and it must do so here, or `verify` would pass a model that fails there.
Terms qLinearSoftmax(const Call &call)
{
    const Term x = dequantized(call, 0);
    const int64_t axis = intOr(call.node(), "axis", -1);
    const Term probabilities = call.node().attribute<int64_t>("opset") >= 13
                                   ? op("Softmax", {x}, {{"axis", axis}})
                                   : reshape(op("Softmax", {op("Flatten", {x}, {{"axis", axis}})}), {shapeOf(x)});
    const Term steps = op("Round", {probabilities * op("Floor", {1 / asScalar(call.input(3))})});
    return {call.narrowed(minimum(cast(steps, DType::Int32) + cast(asScalar(call.input(4)), DType::Int32), 255))};
}

/// Applies an op that wants the channels first to an image that may have them last.
template <class Apply>
Term withChannelsFirst(bool areLast, Term image, Apply apply)
{
    return areLast ? transpose(apply(moveAxis(image, -1, 1)), movingAxis(image.rank(), 1, -1)) : apply(image);
}

bool padsForSame(const Call &call)
{
    return textOr(call.node(), "auto_pad", "NOTSET").starts_with("SAME");
}

/// Where the last window overhangs the padding, AveragePool leaves the overhang out of its count, but ONNX Runtime's
/// quantised pool divides by the whole kernel. So this adds zeros to fill that window. `usual` gives the shape.
Term averagedOverWholeKernel(const Call &call, Term x, Term usual)
{
    const Dims strides = intsOr(call.node(), "strides", {});
    if (std::ranges::all_of(strides, [](int64_t stride) { return stride == 1; }))
        return usual;
    Pieces after = {0, 0};
    for (const int64_t stride : strides)
        after.emplace_back(std::max<int64_t>(stride, 1) - 1);
    Term y = op("AveragePool", {pad(x, Pieces(after.size(), 0), after)},
                call.passedOn({"auto_pad", "count_include_pad", "kernel_shape", "pads", "strides"}));
    for (int64_t axis = 2; axis < std::ssize(after); ++axis)
        y = slice(y, axis, 0, dimOf(usual, axis));
    return y;
}

/// Rounds a number of steps, and adds a zero point.
Term roundedSteps(Term steps, Term zero)
{
    return op("QuantizeLinear", {steps, steps.like(1), zero});
}

/// ONNX Runtime adds the integers up and scales them once. An average often lies on a tie, so the order matters.
Term globalAverage(const Call &call, Term image)
{
    const Term offsets = op("DequantizeLinear", {image, call.input(1).like(1), call[2]});
    const Term count = cast(productOf(dimsOf(image, 2)), DType::Float32);
    const Term sums = reduce("ReduceSum", offsets, axisRange(2, image.rank()), true);
    return roundedSteps(sums * (asScalar(call.input(1)) / (asScalar(call.input(3)) * count)), zeroOfResult(call, 3));
}

Term windowAverage(const Call &call, Term image)
{
    const auto isZero = [](int64_t amount) { return amount == 0; };
    if (image.shape().rank() > 2 && dimsFrom(image.shape().dims(), 2) == intsOr(call.node(), "kernel_shape", {})
        && std::ranges::all_of(intsOr(call.node(), "pads", {}), isZero) && !padsForSame(call))
        return globalAverage(call, image);
    const Term x = op("DequantizeLinear", {image, asScalar(call.input(1)), call[2]});
    Term y = op("AveragePool", {x},
                call.passedOn({"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}));
    if (call.flag("count_include_pad") && !padsForSame(call))
        y = averagedOverWholeKernel(call, x, y);
    // Unlike QuantizeLinear, it adds the zero point before it rounds. With an odd one, ties go the other way.
    const Term zero = zeroOfResult(call, 3);
    return roundedSteps(y / asScalar(call.input(3)) + cast(zero, DType::Float32), zero.like(0));
}

template <Term (*average)(const Call &, Term)>
Terms qLinearPool(const Call &call)
{
    return {withChannelsFirst(call.flag("channels_last"), call.input(0), [&](Term x) { return average(call, x); })};
}

Terms nhwcMaxPool(const Call &call)
{
    const auto isOne = [](int64_t dilation) { return dilation == 1; };
    // ONNX Runtime leaves the dilation out when it pads, and MaxPool does not.
    if (padsForSame(call) && !std::ranges::all_of(intsOr(call.node(), "dilations", {}), isOne))
        failUnable("Switchyard cannot run NhwcMaxPool with both SAME padding and a dilation.");
    return {withChannelsFirst(true, call.input(0), [&](Term x) {
        return op("MaxPool", {x},
                  call.passedOn({"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"}));
    })};
}

Terms qLinearConv(const Call &call)
{
    return {withChannelsFirst(call.flag("channels_last"), call.input(0), [&](Term x) {
        Terms inputs = {x};
        for (int index = 1; index < 8; ++index)
            inputs.push_back(call.input(index));
        inputs.push_back(call[8]);
        return op("QLinearConv", inputs, call.passedOn(convolutionAttributes));
    })};
}

} // namespace

Definitions qLinearOps()
{
    using enum Category;
    constexpr std::string_view unary = "X X_scale X_zero_point Y_scale Y_zero_point";
    constexpr std::string_view binary = "A A_scale A_zero_point B B_scale B_zero_point C_scale C_zero_point";
    return {{"QuantizeLinear", Math, "x y_scale y_zero_point", "axis", standardQuantizer},
            {"DequantizeLinear", Math, "x x_scale x_zero_point", "axis", standardQuantizer},
            {"QLinearAdd", Math, binary, "", qLinearBinary},
            {"QLinearMul", Math, binary, "", qLinearBinary},
            {"QLinearSigmoid", Activation, unary, "", qLinearUnary},
            {"QLinearLeakyRelu", Activation, unary, "alpha", qLinearUnary},
            {"QLinearSoftmax", Activation, unary, "axis opset", qLinearSoftmax},
            {"QLinearWhere", Logic, "condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point", "",
             qLinearWhere},
            {"QLinearConcat", Category::Shape, "Y_scale Y_zero_point inputs...", "axis", qLinearConcat},
            {"QLinearAveragePool", Network, unary,
             "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
             qLinearPool<windowAverage>},
            {"QLinearGlobalAveragePool", Network, unary, "channels_last", qLinearPool<globalAverage>},
            {"NhwcMaxPool", Network, "x", "auto_pad ceil_mode dilations kernel_shape pads strides", nhwcMaxPool},
            {"QLinearConv", Network, "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B",
             "auto_pad channels_last dilations group kernel_shape pads strides", qLinearConv, 7}};
}

} // namespace switchyard::contrib
