#include "core/dialects/pytorch/ops/vocabulary.h"

#include <cmath>

namespace switchyard::pytorch {

Term swapAxes(Term x, int first, int second)
{
    if (first == second)
        return x;
    Dims order = math::axisRange(0, x.rank());
    std::swap(order[math::normalizeAxis(first, x.rank())], order[math::normalizeAxis(second, x.rank())]);
    return transpose(x, order);
}

Term sliced(Term x, int64_t axis, Term begin, Term end, Term step)
{
    const bool takesEach = step.isSameAs(x.integer(1));
    return op("Slice", {x, joined(x, {begin ? begin : x.integer(0)}), joined(x, {end ? end : x.integer(INT64_MAX)}),
                        x.ints({axis}), takesEach ? Term() : joined(x, {step})});
}

Term reversed(Term x, int64_t axis)
{
    // ONNX's shape inference finds one element in an empty axis that is sliced backwards.
    const bool isEmpty = x.shape().dim(static_cast<int>(axis)) == 0;
    return isEmpty ? x : sliced(x, axis, x.integer(-1), x.integer(-INT64_MAX), x.integer(-1));
}

Term placesIn(Term x)
{
    return reshape(iota(productOf(shapeOf(x))), {shapeOf(x)});
}

Term placesWithin(Term places, Term length, std::string_view mode)
{
    if (mode == "replicate")
        return minimum(maximum(places, 0), length - 1);
    if (mode == "circular")
        return floorMod(places, length);
    return length - 1 - abs(length - 1 - abs(places));
}

Term padded(Term x, const Terms &amounts, std::string_view mode, Term filler)
{
    const int count = static_cast<int>(amounts.size() / 2);
    if (amounts.size() % 2 != 0 || count > x.rank())
        math::fail("The padding does not suit a tensor of {} axes.", x.rank());
    Pieces before(x.rank(), 0);
    Pieces after(x.rank(), 0);
    for (int pair = 0; pair < count; ++pair) {
        const int axis = x.rank() - 1 - pair;
        const Term front = amounts[size_t{2} * pair];
        const Term back = amounts[size_t{2} * pair + 1];
        before[axis] = front;
        after[axis] = back;
        if (mode == "constant")
            continue;
        const Term length = dimOf(x, axis);
        // Only what is left after cropping wraps around.
        const Term first = mode == "circular" ? maximum(-front, 0) : x.integer(0);
        const Term end = mode == "circular" ? length + minimum(back, 0) : length;
        x = gather(x, first + placesWithin(iota(front + length + back) - front - first, end - first, mode), axis);
    }
    return mode == "constant" ? cast(pad(numeric(x), before, after, numeric(filler)), x.dtype()) : x;
}

Term unpooled(Term values, Term places, Term sides, std::string_view how)
{
    const Term outer = dimsOf(values, 0, -2);
    const auto flat = [outer](Term x) { return reshape(x, {outer, dimOf(x, -2) * dimOf(x, -1)}); };
    const Term images =
        op("ScatterElements", {expand(values.like(0), {outer, productOf(sides)}), flat(places), flat(values)},
           {{"axis", -1}, {"reduction", std::string(how)}});
    return reshape(images, {outer, sides});
}

Term floorDivided(Term x, Term y)
{
    const Term quotient = x / y;
    if (isFloat(x.dtype()))
        return where(equal(y, 0), quotient, op("Round", {(x - floorMod(x, y)) / y}));
    // Taking the remainder off first could overflow, so the truncated quotient is corrected instead.
    return quotient - cast(~equal(x - quotient * y, floorMod(x, y)), x.dtype());
}

Term isNan(Term x)
{
    return isFloat(x.dtype()) ? op("IsNaN", {widened(x)}) : spread(truthsOf(x.like(0)), x);
}

Term hypotenuse(Term x, Term y)
{
    const Term isSwapped = abs(x) < abs(y);
    const Term larger = abs(where(isSwapped, y, x));
    const Term ratio = where(equal(abs(x), abs(y)), 1, where(isSwapped, x, y) / larger);
    return larger * op("Sqrt", {ratio * ratio + 1});
}

Term softplus(Term x)
{
    return maximum(x, 0) + log1p(op("Exp", {-abs(x)}));
}

// Both are Kahan's: the rounding error of 1 + x cancels in the quotient.
Term log1p(Term x)
{
    const Term sum = x + 1;
    const Term logarithm = op("Log", {sum});
    return where(equal(sum, 1), x, where(abs(x) < 0.5, logarithm * x / (sum - 1), logarithm));
}

Term expm1(Term x)
{
    const Term power = op("Exp", {x});
    return where(equal(power, 1), x, where(abs(x) < 0.5, (power - 1) * x / op("Log", {power}), power - 1));
}

Term normOf(Term x, double p, const Dims &axes, bool keepDims)
{
    const auto sum = [&](Term y) { return reduce("ReduceSum", y, axes, keepDims); };
    if (std::isinf(p))
        return reduce(p > 0 ? "ReduceMax" : "ReduceMin", abs(x), axes, keepDims);
    if (p == 0)
        return sum(cast(~equal(x, 0), x.dtype()));
    if (p == 1)
        return sum(abs(x));
    if (p == 2)
        return op("Sqrt", {sum(x * x)});
    return op("Pow", {sum(op("Pow", {abs(x), x.like(p)})), x.like(1 / p)});
}

std::optional<Hazards> noHazards(const Node &)
{
    return Hazards();
}

std::optional<Hazards> unknownHazards(const Node &)
{
    return std::nullopt;
}

} // namespace switchyard::pytorch
