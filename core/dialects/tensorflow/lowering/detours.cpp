#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"

namespace switchyard::lowering {
namespace {

std::optional<double> soleElementOf(Term term)
{
    const Tensor *constant = term.constant();
    return constant && constant->size() == 1 ? std::optional(constant->toDouble()) : std::nullopt;
}

/// (1 / x) * y is turned into y / x, which is another number for integers, and may have fewer axes.
Term dividedOne(Term one, Term x)
{
    const auto isEqualTo = [x](double number) { return cast(equal(x, number), x.dtype()); };
    const Term reciprocal = isFloat(x.dtype())      ? op("Reciprocal", {x})
                            : isUnsigned(x.dtype()) ? isEqualTo(1)
                                                    : isEqualTo(1) - isEqualTo(-1);
    return one.rank() <= std::max(x.shape().rank(), 0) ? reciprocal : reciprocal * one;
}

/// Arithmetic is dropped as idle if a constant operand is empty, or is a 0 or a 1 once rounded to float32.
Term keptArithmetic(std::string_view name, Term a, Term b)
{
    for (const auto &[constant, other] : {std::pair(a, b), std::pair(b, a)}) {
        if (constant.constant() && constant.constant()->size() == 0)
            return expand(constant, {shapeOf(other)});
    }
    const bool adds = name == "Add" || name == "Sub";
    const auto seemsIdle = [idle = adds ? 0.0F : 1.0F](Term term) {
        const std::optional<double> number = term.dtype() == DType::Float64 ? soleElementOf(term) : std::nullopt;
        return number && *number != idle && std::abs(*number) < 2 && static_cast<float>(*number) == idle;
    };
    if (!seemsIdle(a) && !seemsIdle(b))
        return {};
    if (adds)
        return op("Sum", {a, name == "Add" ? b : -b});
    return -op(name, {seemsIdle(a) ? -a : a, seemsIdle(a) ? b : -b});
}

/// An Expand is dropped as idle if it only takes dimensions from 1 to 0.
Term expandedToNothing(Term x, Term shape)
{
    const Dims dims = shape.constant() ? shape.constant()->toInts() : Dims();
    for (int axis = -1; axis >= -std::min<int>(x.shape().rank(), dims.size()); --axis) {
        if (dims.end()[axis] == 0 && x.shape().dim(axis) != 0)
            return op("Expand", {gather(x, x.ints({}), axis), shape});
    }
    return {};
}

/// `x` behind a Reshape, which keeps the op that made it apart from the next. It is emitted as it is, since op() would
/// see that it is idle.
Term separated(Term x)
{
    const Term same = x.builder().emit({"Reshape", {x, shapeOf(x)}, {{"allowzero", 1}}})[0];
    x.builder().refine(same, x.shape());
    return same;
}

/// Of two Casts that both lose something, the first is dropped: 0.5 would be true, and not false, by way of an integer.
Term separatedCast(const Application &application)
{
    const Term x = application.inputs[0];
    const DType to = dtypeOfOnnxElementType(std::get<int64_t>(*application.attributes.find("to")));
    if (!x.madeBy("Cast") || castsExactly(x.dtype(), to))
        return {};
    return op("Cast", {separated(x)}, application.attributes);
}

/// Equal takes no strings in the lowered opset, but Unique gives equal ones one number.
Term equalTexts(Term a, Term b)
{
    const Term numbers = opWithOutputs(3, "Unique", {concat({flattened(a), flattened(b)}, 0)})[2];
    return equal(reshape(slice(numbers, 0, 0, sizeOf(a)), {shapeOf(a)}),
                 reshape(slice(numbers, 0, sizeOf(a)), {shapeOf(b)}));
}

/// Of each slice of strings, Gather copies only the first. So the places of the strings are gathered first.
Term gatheredTexts(const Application &application)
{
    const Term x = application.inputs[0];
    const Attribute *given = application.attributes.find("axis");
    const int64_t axis = given ? std::get<int64_t>(*given) : 0;
    if (axis == -1 || axis == x.shape().rank() - 1)
        return {};
    return gather(flattened(x), gather(reshape(iota(sizeOf(x)), {shapeOf(x)}), application.inputs[1], axis));
}

Term sigmoidFromExp(Term x)
{
    return 1 / (op("Exp", {-x}) + 1);
}

/// Sigmoid is right only to about 1e-7, and so is 0 below -18, which a logarithm or a division makes infinite. Gives
/// `x` with a precise one in place of any that it is a few ops away from; null if there is none.
Term withPreciseSigmoid(Term x, int reach = 4)
{
    if (x.madeBy("Sigmoid"))
        return preciseSigmoid(x.operand(0));
    const auto makes = [x](std::string_view name) { return x.madeBy(name) != nullptr; };
    if (reach == 0 || std::ranges::none_of(std::array{"Add", "Sub", "Neg", "Mul", "Min", "Max", "Clip", "Cast"}, makes))
        return {};
    const Node &node = *x.value().node;
    Terms inputs;
    bool isChanged = false;
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
        const Term precise = withPreciseSigmoid(x.operand(index), reach - 1);
        inputs.push_back(precise ? precise : x.operand(index));
        isChanged = isChanged || precise;
    }
    return isChanged ? op(node.op.name(), inputs, node.attributes) : Term();
}

} // namespace

Term preciseSigmoid(Term x)
{
    return cast(sigmoidFromExp(x.dtype() == DType::Float64 ? x : cast(x, DType::Float32)), x.dtype());
}

Term takeDetour(const Application &application)
{
    const std::string_view name = application.op;
    Terms inputs = application.inputs;
    if (name == "Log" || name == "Reciprocal" || name == "Div") {
        if (const Term precise = withPreciseSigmoid(inputs.back())) {
            inputs.back() = precise;
            return op(name, inputs);
        }
    }
    if (name == "Div" && soleElementOf(inputs[0]) == 1)
        return dividedOne(inputs[0], inputs[1]);
    if ((name == "Add" && inputs[0].dtype() != DType::String) || name == "Sub" || name == "Mul" || name == "Div")
        return keptArithmetic(name, inputs[0], inputs[1]);
    if (name == "Equal" && inputs[0].dtype() == DType::String)
        return equalTexts(inputs[0], inputs[1]);
    if (name == "Gather" && inputs[0].dtype() == DType::String)
        return gatheredTexts(application);
    if (name == "Cast")
        return separatedCast(application);
    // A Pad of zeros is merged into a pool that has no "auto_pad", although those zeros count and its own do not.
    if ((name == "MaxPool" || name == "AveragePool") && application.outputCount == 1 && inputs[0].madeBy("Pad")
        && !application.attributes.find("auto_pad"))
        return op(name, {separated(inputs[0])}, application.attributes);
    if (name == "Expand")
        return expandedToNothing(inputs[0], inputs[1]);
    // x * sigmoid(x) is fused into an op that has no float64 kernel.
    if (name == "Sigmoid" && inputs[0].dtype() == DType::Float64)
        return sigmoidFromExp(inputs[0]);
    return {};
}

} // namespace switchyard::lowering
