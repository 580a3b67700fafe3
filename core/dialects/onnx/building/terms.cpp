#include "core/dialects/onnx/building/terms.h"

#include "core/dialects/onnx/ops/element_type.h"
#include "core/tensor/rearrange.h"

#include <numbers>

namespace switchyard::lowering {
namespace {

Ints asAttribute(const Dims &dims)
{
    return {dims.begin(), dims.end()};
}

Term binary(std::string_view name, const Operand &a, const Operand &b)
{
    return op(name, {a.beside(b), b.beside(a)});
}

} // namespace

Terms opWithOutputs(int count, std::string_view name, Terms inputs, Attributes attributes)
{
    while (!inputs.back())
        inputs.pop_back();
    Builder &builder = inputs.back().builder();
    return builder.apply({name, std::move(inputs), std::move(attributes), count});
}

Term op(std::string_view name, Terms inputs, Attributes attributes)
{
    return opWithOutputs(1, name, std::move(inputs), std::move(attributes))[0];
}

Term joined(Term context, const Pieces &pieces)
{
    Terms parts;
    Dims numbers;
    for (const Piece &piece : pieces) {
        if (!piece.term) {
            numbers.push_back(piece.number);
        } else if (const Tensor *constant = piece.term.constant()) {
            std::ranges::copy(constant->toInts(), std::back_inserter(numbers));
        } else {
            if (!numbers.empty())
                parts.push_back(context.ints(std::exchange(numbers, {})));
            parts.push_back(asVector(asInt64(piece.term)));
        }
    }
    if (!numbers.empty() || parts.empty())
        parts.push_back(context.ints(numbers));
    return concat(std::move(parts), 0);
}

Term cast(Term x, DType dtype)
{
    return x.dtype() == dtype ? x : op("Cast", {x}, {{"to", onnxElementType(dtype)}});
}

Term asInt64(Term x)
{
    return cast(x, DType::Int64);
}

Term asScalar(Term x)
{
    return x.shape().rank() == 0 ? x : reshape(x, {});
}

Term asVector(Term x)
{
    return x.shape().rank() == 0 ? unsqueeze(x, {0}) : flattened(x);
}

Term shapeOf(Term x)
{
    return op("Shape", {x});
}

Term dimsOf(Term x, int64_t begin, int64_t end)
{
    return slice(shapeOf(x), 0, begin, end);
}

Term dimOf(Term x, int64_t axis)
{
    if (const int64_t dim = x.shape().dim(static_cast<int>(axis)); dim != unknownDim)
        return x.integer(dim);
    return elementOf(shapeOf(x), axis);
}

Term sizeOf(Term x)
{
    // ONNX Runtime has no Size of the 16-bit floats.
    return isFloat(x.dtype()) && elementSize(x.dtype()) == 2 ? productOf(shapeOf(x)) : op("Size", {x});
}

Term rankOf(Term x)
{
    return sizeOf(shapeOf(x));
}

Term productOf(Term sizes)
{
    return reduceAll("ReduceProd", sizes);
}

Term elementOf(Term vector, int64_t index)
{
    return gather(vector, vector.integer(index));
}

Term reshape(Term x, const Pieces &dims)
{
    const Term shape = joined(x, dims);
    if (shape.constant() && std::ranges::count(shape.constant()->toInts(), 0) == 0)
        return op("Reshape", {x, shape});
    return op("Reshape", {x, shape}, {{"allowzero", 1}});
}

Term flattened(Term x)
{
    return x.shape().rank() == 1 ? x : reshape(x, {-1});
}

Term expand(Term x, const Pieces &dims)
{
    return op("Expand", {x, joined(x, dims)});
}

Term unsqueeze(Term x, const Dims &axes)
{
    return axes.empty() ? x : op("Unsqueeze", {x, x.ints(axes)});
}

Term squeeze(Term x, const Dims &axes)
{
    return axes.empty() ? x : op("Squeeze", {x, x.ints(axes)});
}

Term transpose(Term x, const Dims &permutation)
{
    return op("Transpose", {x}, {{"perm", asAttribute(permutation)}});
}

Term moveAxis(Term x, int from, int to)
{
    return transpose(x, math::movingAxis(x.rank(), from, to));
}

Term concat(Terms parts, int64_t axis)
{
    return parts.size() == 1 ? parts[0] : op("Concat", std::move(parts), {{"axis", axis}});
}

Term stack(Terms parts, int64_t axis)
{
    for (Term &part : parts)
        part = unsqueeze(part, {axis});
    return concat(std::move(parts), axis);
}

Terms split(Term x, int64_t axis, int count)
{
    Attributes attributes = {{"axis", axis}};
    if (x.builder().opset() >= 18)
        attributes.set("num_outputs", int64_t{count});
    return count == 1 ? Terms{x} : opWithOutputs(count, "Split", {x}, attributes);
}

Term slice(Term x, int64_t axis, Piece begin, Piece end)
{
    return op("Slice", {x, joined(x, {begin}), joined(x, {end}), x.ints({axis})});
}

Term gather(Term x, Term indices, int64_t axis)
{
    const bool isIndexType = indices.dtype() == DType::Int32 && !indices.madeBy("Cast") && !indices.constant();
    return op("Gather", {x, isIndexType ? indices : asInt64(indices)}, {{"axis", axis}});
}

Term pad(Term x, const Pieces &before, const Pieces &after, Term filler)
{
    const Term amounts = joined(x, {joined(x, before), joined(x, after)});
    const auto isZero = [](int64_t amount) { return amount == 0; };
    if (amounts.constant() && std::ranges::all_of(amounts.constant()->toInts(), isZero))
        return x;
    return op("Pad", {x, amounts, filler});
}

Term withZeroRows(Term x, Term count)
{
    if (count.constant() && count.constant()->toInt() <= 0)
        return x;
    return concat({x, expand(x.like(0), {maximum(count, 0), dimsOf(x, 1)})}, 0);
}

Term iota(Term count)
{
    return op("Range", {count.integer(0), asInt64(asScalar(count)), count.integer(1)});
}

Term placesOf(Term mask)
{
    return flattened(op("NonZero", {mask}));
}

Term reduce(std::string_view name, Term x, Dims axes, bool keepDims)
{
    if (axes.empty())
        return x;
    if (x.shape().hasRank()) {
        for (int64_t &axis : axes)
            axis = math::normalizeAxis(axis, x.rank());
    }
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
    if (name == "ReduceSum" || x.builder().opset() >= 18)
        return op(name, {x, x.ints(axes)}, {{"keepdims", int64_t{keepDims}}});
    return op(name, {x}, {{"axes", asAttribute(axes)}, {"keepdims", int64_t{keepDims}}});
}

Term reduceAll(std::string_view name, Term x)
{
    return x.shape().rank() == 0 ? x : op(name, {x}, {{"keepdims", 0}});
}

Term where(Term condition, Operand whenTrue, Operand whenFalse)
{
    const Term a = whenTrue.beside(whenFalse);
    const Term b = whenFalse.beside(whenTrue);
    if (const Tensor *known = condition.constant(); known && known->rank() == 0) {
        const auto [taken, other] = known->toInt() != 0 ? std::pair(a, b) : std::pair(b, a);
        if (other.shape().rank() == 0)
            return taken;
    }
    return a.dtype() == DType::Bool ? (condition & a) | (~condition & b) : op("Where", {condition, a, b});
}

Term minimum(Operand a, Operand b)
{
    return binary("Min", a, b);
}

Term maximum(Operand a, Operand b)
{
    return binary("Max", a, b);
}

Term equal(Operand a, Operand b)
{
    return binary("Equal", a, b);
}

Term floorMod(Operand a, Operand b)
{
    const Term divisor = b.beside(a);
    if (!isFloat(divisor.dtype()))
        return binary("Mod", a, divisor);
    const Term rest = op("Mod", {a.beside(b), divisor}, {{"fmod", 1}});
    return where(rest * op("Sign", {divisor}) < 0, rest + divisor, rest);
}

Term abs(Term x)
{
    return op("Abs", {x});
}

Term atan2(Term y, Term x)
{
    const auto isNegative = [](Term value) { return (value < 0) | (1 / value < 0); };
    const Term ratio = where(equal(y, 0) & equal(x, 0), 0, where(equal(abs(x), abs(y)), 1, abs(y / x)));
    const Term acute = op("Atan", {ratio});
    const Term angle = where(isNegative(x), std::numbers::pi - acute, acute);
    return angle * (1 - cast(isNegative(y), y.dtype()) * 2);
}

Term operator+(Operand a, Operand b)
{
    return binary("Add", a, b);
}

Term operator-(Operand a, Operand b)
{
    return binary("Sub", a, b);
}

Term operator*(Operand a, Operand b)
{
    return binary("Mul", a, b);
}

Term operator/(Operand a, Operand b)
{
    return binary("Div", a, b);
}

Term operator<(Operand a, Operand b)
{
    return binary("Less", a, b);
}

Term operator<=(Operand a, Operand b)
{
    return binary("LessOrEqual", a, b);
}

Term operator>(Operand a, Operand b)
{
    return binary("Greater", a, b);
}

Term operator>=(Operand a, Operand b)
{
    return binary("GreaterOrEqual", a, b);
}

Term operator-(Term x)
{
    return isUnsigned(x.dtype()) ? 0 - x : op("Neg", {x});
}

Term operator&(Term a, Term b)
{
    return op("And", {a, b});
}

Term operator|(Term a, Term b)
{
    return op("Or", {a, b});
}

Term operator~(Term x)
{
    return op("Not", {x});
}

} // namespace switchyard::lowering
