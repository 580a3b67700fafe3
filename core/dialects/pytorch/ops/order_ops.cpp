// Sorting, medians and running extremes.

#include "core/dialects/pytorch/ops/vocabulary.h"

namespace switchyard::pytorch {
namespace {

/// The first `count` values along an axis in their order, and their places.
Terms firstInOrder(Term x, int64_t axis, Term count, bool isDescending)
{
    return opWithOutputs(2, "TopK", {x, asVector(count)}, {{"axis", axis}, {"largest", int64_t{isDescending}}});
}

Terms sorted(A a, Term count, bool isDescending)
{
    const Term x = comparable(a);
    const Terms found = firstInOrder(withAnAxis(x), a.integer("dim"), count, isDescending);
    return {withRankOf(found[0], x), withRankOf(found[1], x)};
}

Terms sortedWhole(A a)
{
    return sorted(a, dimOf(withAnAxis(a["self"]), a.integer("dim")), a.flag("descending"));
}

Term elementsAt(Term x, Term places, int64_t axis)
{
    return op("GatherElements", {x, places}, {{"axis", axis}});
}

/// kthvalue and median. Of an even number of values, the median is the lower of the middle two.
Terms rankedValue(A a)
{
    const Term x = a.has("dim") ? withAnAxis(comparable(a)) : flattened(comparable(a));
    const int64_t axis = a.has("dim") ? a.axis("dim", x.rank()) : 0;
    const Term rank = a.has("k") ? a["k"] : (dimOf(x, axis) + 1) / 2;
    Term place = slice(firstInOrder(x, axis, rank, false)[1], axis, -1);
    if (a.op() == "median" && isFloat(x.dtype())) {
        const Term firstNan = op("ArgMax", {numeric(isNan(x))}, {{"axis", axis}});
        place = where(isNan(elementsAt(x, firstNan, axis)), firstNan, place);
    }
    const Dims dropped = a.flag("keepdim") && a["self"].rank() > 0 ? Dims() : Dims{axis};
    return {squeeze(elementsAt(x, place, axis), dropped), squeeze(place, dropped)};
}

/// Each round doubles the stretch before an element that its extreme is taken from.
Terms runningExtreme(A a)
{
    const Term x = withAnAxis(comparable(a));
    const int axis = a.axis("dim", x.rank());
    const Term length = dimOf(x, axis);
    const auto widen = [&](Term places, Term distance) {
        const Term earlierPlaces = gather(places, maximum(iota(length) - distance, 0), axis);
        const Term later = elementsAt(x, places, axis);
        const Term earlier = elementsAt(x, earlierPlaces, axis);
        return where(isNan(later) | (a.op() == "cummax" ? later >= earlier : later <= earlier), places, earlierPlaces);
    };
    Term places = spread(along(iota(length), axis, x.rank()), x);
    if (const Tensor *known = length.constant()) {
        for (int64_t reach = known->toInt() - 1, distance = 1; reach > 0; reach /= 2, distance *= 2)
            places = widen(places, x.integer(distance));
    } else {
        const auto round = [&](Term, const Terms &carried) {
            return Trip{{widen(carried[0], carried[1]), carried[1] * 2}, {}, carried[1] * 2 < length};
        };
        places = x.builder().loop({}, length > 1, {places, x.integer(1)}, round)[0];
    }
    return {withRankOf(elementsAt(x, places, axis), a["self"]), withRankOf(places, a["self"])};
}

} // namespace

void defineOrderOps(const Family &ops)
{
    constexpr Traits harmless = {.hazards = noHazards};
    // Ours is always stable and always sorted, which is right whatever is asked.
    ops.add("sort sort.stable", "self stable= dim=-1 descending=0", harmless, sortedWhole);
    ops.add("argsort argsort.stable", "self stable= dim=-1 descending=0", harmless,
            [](A a) { return sortedWhole(a)[1]; });
    ops.add("topk", "self k= dim=-1 largest=1 sorted=", [](A a) { return sorted(a, a["k"], a.flag("largest")); });
    ops.add("kthvalue", "self k= dim=-1 keepdim=0", rankedValue);
    ops.add("median median.dim", "self dim= keepdim=0", rankedValue);
    ops.add("cummax cummin", "self dim=", harmless, runningExtreme);
}

} // namespace switchyard::pytorch
