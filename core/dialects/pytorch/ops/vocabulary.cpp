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

} // namespace switchyard::pytorch
