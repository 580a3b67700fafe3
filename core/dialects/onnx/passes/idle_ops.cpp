// Ops that change nothing, given their arguments.

#include "core/dialects/onnx/passes/patterns.h"
#include "core/tensor/axes.h"

#include <fmt/format.h>

namespace switchyard::onnx_rules {
namespace {

bool dropAsSameShape(Peephole &at)
{
    return bypassIfSafe(at, at.input(0), "Its input has that shape already.");
}

bool areAll(const std::optional<Dims> &numbers, int64_t number)
{
    return numbers && std::ranges::count(*numbers, number) == std::ssize(*numbers);
}

/// The other dimensions decide the one that is open, since the number of elements stays.
bool differInNoDimension(const Shape &a, const Shape &b)
{
    return a.hasRank() && a == b && std::ranges::count(a.dims(), unknownDim) == 1
           && std::ranges::count(a.dims(), 0) == 0;
}

} // namespace

bool dropIdleCast(Peephole &at)
{
    const DType dtype = at.input(0).type().dtype;
    // A cast to a narrow float may saturate an infinity.
    if (dtype != at.output().type().dtype || !castsExactly(dtype, dtype))
        return false;
    return bypassIfSafe(at, at.input(0), fmt::format("Its input is {} already.", dtypeName(dtype)));
}

bool dropIdleDropout(Peephole &at)
{
    const bool isOff = !at.input(2) || isFilledWith(at.input(2), 0);
    for (int index = 1; index < at.node().outputCount(); ++index) {
        if (!at.usersOf(at.node().output(index)).empty())
            return false;
    }
    return (isOff || isFilledWith(at.input(1), 0))
           && bypassIfSafe(at, at.input(0), isOff ? "It is not in training mode." : "Its ratio is 0.");
}

bool dropIdleExpand(Peephole &at)
{
    const Value x = at.input(0);
    const std::optional<Dims> wanted = at.input(1) ? integersOf(at.node(), 1, "shape") : std::nullopt;
    bool asksForNoMore = wanted && std::ssize(*wanted) <= x.type().shape.rank();
    for (int axis = -1; asksForNoMore && axis >= -std::ssize(*wanted); --axis) {
        const int64_t size = wanted->end()[axis];
        asksForNoMore = size == 1 || (size >= 0 && size == x.type().shape.dim(axis));
    }
    return (asksForNoMore || haveSameDims(x, at.output())) && dropAsSameShape(at);
}

bool dropIdlePad(Peephole &at)
{
    return areAll(integersOf(at.node(), 1, "pads"), 0) && bypassIfSafe(at, at.input(0), "It pads by nothing.");
}

bool dropIdleReshape(Peephole &at)
{
    const Value x = at.input(0);
    const Node *shape = madeBy(at.input(1), {"Shape"});
    const bool isOwnShape = shape && shape->inputs[0] == x && shape->attributes.empty();
    const auto axis = at.node().attributeOr<int64_t>("axis", 1);
    const bool isFlat = isOnnxOp(at.node(), "Flatten") && x.type().shape.rank() == 2 && (axis == 1 || axis == -1);
    return (isOwnShape || isFlat || haveSameDims(x, at.output())
            || differInNoDimension(x.type().shape, at.output().type().shape))
           && dropAsSameShape(at);
}

bool dropIdleSlice(Peephole &at)
{
    if (!areAll(integersOf(at.node(), 4, "steps"), 1))
        return false;
    const std::optional<Slicing> slicing = slicingOf(at.node());
    bool takesAll = slicing.has_value();
    for (size_t i = 0; takesAll && i < slicing->axes.size(); ++i) {
        const Shape &shape = at.input(0).type().shape;
        const int64_t size =
            shape.hasRank() ? shape.dim(math::normalizeAxis(slicing->axes[i], shape.rank())) : unknownDim;
        // Exporters write either largest integer for "to the end".
        takesAll = slicing->starts[i] == 0 && slicing->ends[i] >= (size == unknownDim ? INT32_MAX : size);
    }
    return (takesAll || haveSameDims(at.input(0), at.output()))
           && bypassIfSafe(at, at.input(0), "It takes everything.");
}

bool dropIdleSplit(Peephole &at)
{
    return bypassIfSafe(at, at.input(0), "It has one part.");
}

bool dropIdleTile(Peephole &at)
{
    return isFilledWith(at.input(1), 1) && bypassIfSafe(at, at.input(0), "It repeats nothing.");
}

bool dropIdleTranspose(Peephole &at)
{
    const std::optional<Dims> permutation = permutationOf(at.node());
    return permutation && std::ranges::is_sorted(*permutation)
           && bypassIfSafe(at, at.input(0), "It leaves the axes in their order.");
}

bool dropDecidedWhere(Peephole &at)
{
    const bool isTrue = isFilledWith(at.input(0), 1);
    const Value taken = at.input(isTrue ? 1 : 2);
    const Value other = at.input(isTrue ? 2 : 1);
    if (!taken || !other || (!isTrue && !isFilledWith(at.input(0), 0)))
        return false;
    return broadcastsInto(at.input(0), taken) && broadcastsInto(other, taken)
           && bypassIfSafe(at, taken, fmt::format("Its condition is {} everywhere.", isTrue));
}

bool dropNeutralOperand(Peephole &at)
{
    const std::string &op = at.node().op.name();
    const bool commutes = op != "Sub" && op != "Div" && op != "Pow";
    // Adding 0.0 would turn -0.0 into 0.0, so it is not idle.
    const double neutral = op == "Add" ? -0.0 : op == "Sub" || op == "Or" ? 0.0 : 1.0;
    // Runtimes raise an integer to a power as a float, and so may round it.
    if (!at.input(1) || (op == "Pow" && !isFloat(at.input(0).type().dtype)))
        return false;
    for (int side = 1; side >= (commutes ? 0 : 1); --side) {
        const Value x = at.input(1 - side);
        if (isFilledWith(at.input(side), neutral) && broadcastsInto(at.input(side), x))
            return bypassIfSafe(at, x, "Its constant operand leaves every element as it is.");
    }
    return false;
}

bool dropSecondNegation(Peephole &at)
{
    const Node *first = madeBy(at.input(0), {at.node().op.name()});
    return first && bypassIfSafe(at, first->inputs[0], "It undoes the op before it.");
}

bool dropSoleOperand(Peephole &at)
{
    return at.node().inputs.size() == 1 && bypassIfSafe(at, at.input(0), "It has one operand.");
}

} // namespace switchyard::onnx_rules
