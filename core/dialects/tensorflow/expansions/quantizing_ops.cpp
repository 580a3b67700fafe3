// QuantizeAndDequantize. It multiplies by a scale where ONNX's QuantizeLinear divides by a step, which rounds to
// another level now and then, so it is written out as arithmetic.

#include "core/dialects/tensorflow/expansions/expanded_ops.h"

namespace switchyard::lowering {
namespace {

/// The two ends of a range, shaped to broadcast against the input.
struct Ends {
    Term low;
    Term high;
};

/// The lowest and the highest whole number that the bits hold.
Ends levelsOf(const ExpansionCall &call)
{
    const Node &node = call.node();
    const Term x = call.input(0);
    const bool isSigned = node.attribute<bool>("signed_input");
    const Term bits = call[3] ? asScalar(call[3]) : x.integer(node.attribute<int64_t>("num_bits"));
    const int64_t mostBits = isSigned ? 61 : 62;
    if (const Tensor *known = bits.constant(); known && (known->toInt() < 1 || known->toInt() > mostBits))
        math::fail("num_bits must be from 1 to {}, but is {}.", mostBits, known->toInt());
    const Term exponent = cast(bits, DType::Float64) - (isSigned ? 1 : 0);
    const Term count = op("Pow", {exponent.like(2), exponent});
    const Term lowest = isSigned ? (node.attribute<bool>("narrow_range") ? 1 : 0) - count : count.like(0);
    return {cast(lowest, x.dtype()), cast(count - 1, x.dtype())};
}

/// The range that is given, or else that of the values. With an axis, each channel has its own.
Ends rangeOf(const ExpansionCall &call)
{
    const Node &node = call.node();
    const Term x = call.input(0);
    const bool isGiven = node.attribute<bool>("range_given");
    const auto axis = node.attribute<int64_t>("axis");
    if (axis != -1 && (axis < 0 || axis >= x.rank()))
        math::fail("The axis must be -1 or in [0, {}), but is {}.", x.rank(), axis);
    const auto end = [&](int input, std::string_view reduction) {
        if (!isGiven)
            return axis == -1 ? reduceAll(reduction, x)
                              : reduce(reduction, x, math::withoutAxis(math::axisRange(0, x.rank()), axis), true);
        requireDims(call.input(input), axis == -1 ? Dims() : Dims{x.shape().dim(static_cast<int>(axis))});
        return axis == -1 ? asScalar(call.input(input))
                          : unsqueeze(call.input(input), math::axisRange(1, x.rank() - axis));
    };
    return {end(1, "ReduceMin"), end(2, "ReduceMax")};
}

/// Zero stays a level. So the end of the range that allows the smaller scale sets it, and the other end moves.
Term quantizedAndBack(const ExpansionCall &call)
{
    Term x = call.input(0);
    const Ends levels = levelsOf(call);
    const Ends range = rangeOf(call);
    const auto scaleFor = [&](Term level, Term end) {
        return where(level * end > 0, level / end, x.builder().constant(math::highestOf(x.dtype(), true)));
    };
    const Ends scales = {scaleFor(levels.low, range.low), scaleFor(levels.high, range.high)};
    const Term lowDecides = scales.low < scales.high;
    const Term step = where(lowDecides, range.low / levels.low, range.high / levels.high);
    if (call.node().attribute<bool>("range_given"))
        x = maximum(minimum(x, where(lowDecides, levels.high * step, range.high)),
                    where(lowDecides, range.low, levels.low * step));
    const Term scaled = x * where(lowDecides, scales.low, scales.high);
    const auto mode = call.node().attributeOr<std::string>("round_mode", "HALF_TO_EVEN");
    if (mode != "HALF_TO_EVEN" && mode != "HALF_UP")
        math::fail("The round_mode must be HALF_TO_EVEN or HALF_UP.");
    return (mode == "HALF_UP" ? op("Floor", {scaled + 0.5}) : op("Round", {scaled})) * step;
}

} // namespace
} // namespace switchyard::lowering

void switchyard::tensorflow_ops::addQuantizingOps(OpRegistry &ops)
{
    lowering::addExpanded<lowering::quantizedAndBack>(
        ops, {"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"}, Category::Math);
}
