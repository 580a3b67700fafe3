#include "core/dialects/onnx/passes/patterns.h"

#include "core/ops/sizes/value_sizes.h"
#include "core/tensor/axes.h"

#include <cmath>

namespace switchyard::onnx_rules {
namespace {

bool isReadBy(const Peephole &at, std::initializer_list<std::string_view> ops)
{
    return std::ranges::any_of(at.usersOf(at.output()), [ops](const Node *user) {
        return user && std::ranges::count(ops, user->op.name()) > 0;
    });
}

/// The axes count from the end.
bool areSameSize(Value a, Value b, int axis)
{
    return sizesOf(a).dims.end()[axis] == sizesOf(b).dims.end()[axis];
}

} // namespace

Value inputOf(const Node &node, size_t index)
{
    return index < node.inputs.size() ? node.inputs[index] : Value();
}

const Node *madeBy(Value value, std::initializer_list<std::string_view> ops)
{
    const Node *node = value.node;
    const bool fits = node && std::ranges::any_of(ops, [node](std::string_view op) { return isOnnxOp(*node, op); });
    return fits && isKnown(*node) && inputOf(*node, 0) && node->outputCount() == 1 ? node : nullptr;
}

const Tensor *constantOf(Value value)
{
    return value ? constantOf(*value.node) : nullptr;
}

bool isFilledWith(Value value, double number)
{
    const Tensor *constant = constantOf(value);
    if (!constant || constant->size() == 0 || !castsExactly(constant->dtype(), constant->dtype()))
        return false;
    const bool hasSignedZero = isFloat(constant->dtype());
    for (int64_t i = 0; i < constant->size(); ++i) {
        const double element = constant->toDouble(i);
        if (element != number || (hasSignedZero && std::signbit(element) != std::signbit(number)))
            return false;
    }
    return true;
}

std::optional<Dims> integersOf(const Node &node, size_t input, std::string_view attribute)
{
    if (const Value given = inputOf(node, input))
        return constantOf(given) && constantOf(given)->rank() == 1 ? std::optional(constantOf(given)->toInts())
                                                                   : std::nullopt;
    const Ints numbers = node.attributeOr(attribute, Ints());
    return Dims(numbers.begin(), numbers.end());
}

Value integers(Peephole &at, std::string_view purpose, const Dims &numbers)
{
    return at.constant(purpose, Tensor::ofInts(DType::Int64, {std::ssize(numbers)}, numbers));
}

OpId opBeside(const Peephole &at, std::string_view name)
{
    return onnxOp(name, at.node().op.version());
}

std::optional<Slicing> slicingOf(const Node &slice)
{
    const auto starts = integersOf(slice, 1, "starts");
    const auto ends = integersOf(slice, 2, "ends");
    const auto axes = integersOf(slice, 3, "axes");
    const auto steps = integersOf(slice, 4, "steps");
    if (!starts || !ends || !axes || !steps)
        return std::nullopt;
    const size_t count = starts->size();
    Slicing slicing = {*starts, *ends, axes->empty() ? math::axisRange(0, std::ssize(*starts)) : *axes,
                       steps->empty() ? Dims(count, 1) : *steps};
    const bool isWhole = slicing.ends.size() == count && slicing.axes.size() == count && slicing.steps.size() == count;
    return isWhole && count > 0 ? std::optional(std::move(slicing)) : std::nullopt;
}

std::optional<Dims> permutationOf(const Node &transpose)
{
    const Shape &shape = transpose.inputs[0].type().shape;
    const Ints given = transpose.attributeOr("perm", Ints());
    const Dims rising = math::axisRange(0, shape.hasRank() ? shape.rank() : std::ssize(given));
    if (!transpose.findAttribute("perm"))
        return shape.hasRank() ? std::optional(Dims(rising.rbegin(), rising.rend())) : std::nullopt;
    return !given.empty() && std::ranges::is_permutation(given, rising)
               ? std::optional(Dims(given.begin(), given.end()))
               : std::nullopt;
}

bool haveSameDims(Value a, Value b)
{
    const int rank = a.type().shape.rank();
    if (rank < 0 || rank != b.type().shape.rank() || isHandle(a.type().dtype) || isHandle(b.type().dtype))
        return false;
    return std::ranges::all_of(math::axisRange(-rank, 0),
                               [&](int64_t axis) { return areSameSize(a, b, static_cast<int>(axis)); });
}

bool broadcastsInto(Value operand, Value x)
{
    const Shape &shape = operand.type().shape;
    if (!shape.hasRank() || shape.rank() > std::max(x.type().shape.rank(), 0))
        return false;
    for (int axis = -shape.rank(); axis < 0; ++axis) {
        if (shape.dim(axis) != 1 && !areSameSize(operand, x, axis))
            return false;
    }
    return true;
}

bool isLossyCast(Value value)
{
    const Node *cast = madeBy(value, {"Cast", "CastLike"});
    return cast && !castsExactly(cast->inputs[0].type().dtype, value.type().dtype);
}

bool isDequantized(Value value)
{
    return value.node->op.name() == "DequantizeLinear";
}

bool isQuantizedNext(const Peephole &at)
{
    return isReadBy(at, {"QuantizeLinear"});
}

bool bypassIfSafe(Peephole &at, Value same, std::string reason)
{
    // Of two Casts that both lose something, it drops the first: 0.5 would be true, not false, by way of an integer.
    if ((isLossyCast(same) && isReadBy(at, {"Cast", "CastLike"})) || isDequantized(same) || isQuantizedNext(at))
        return false;
    return at.bypass(same, std::move(reason));
}

} // namespace switchyard::onnx_rules
