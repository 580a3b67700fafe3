#include "core/ops/sizes/size_rules.h"

namespace switchyard {
namespace {

bool mayBeZero(const Size &size)
{
    return size.range().lowest < 1;
}

/// What a -1 stands for. Runtimes leave zeros out when they divide, which agrees with this only if each is cancelled
/// by a zero of its own.
Size restOfReshape(Sizes given, Sizes others, Certainty certainty)
{
    bool hasCancelledZero = false;
    std::erase_if(others, [&](const Size &other) {
        const auto same = std::ranges::find(given, other);
        if (same == given.end())
            return false;
        hasCancelledZero = hasCancelledZero || mayBeZero(other);
        given.erase(same);
        return true;
    });
    const bool isCertain =
        std::ranges::none_of(others, mayBeZero) && !(hasCancelledZero && std::ranges::any_of(given, mayBeZero));
    return isCertain || certainty == Certainty::ForShowing ? floorDivide(productOf(given), productOf(others)) : Size();
}

/// Whether `multiple` is 0 whenever `size` is.
bool isZeroWith(const Size &multiple, const Size &size)
{
    return floorDivide(multiple, size) * size == multiple;
}

bool isShown(const Size &size)
{
    return !size.text(Symbol::Kind::InputDimension).empty();
}

bool shareASymbol(const Size &a, const Size &b)
{
    return std::ranges::any_of(a.symbols(), [others = b.symbols()](const Symbol *symbol) {
        return std::ranges::count(others, symbol->name, &Symbol::name) > 0;
    });
}

/// Whether it is 0 only if two of its symbols are, as `past + seq` is.
bool needsTwoZeros(const Size &size)
{
    return std::ranges::all_of(size.symbols(), [&size](const Symbol *lone) {
        return !mayBeZero(size.substituted(
            [lone](const Symbol &symbol) { return Size(symbol) + (symbol.name == lone->name ? 0 : 1); }));
    });
}

/// Whether a Reshape may succeed when the computed size at `axis` is 0 and so copies a dimension, although no other
/// size is 0. It cannot if its input is then empty and its result is not.
bool survivesLoneZero(const Sizes &target, size_t axis, const Sizes &given, const Size &count)
{
    if (needsTwoZeros(target[axis]))
        return false;
    for (size_t other = 0; other < target.size(); ++other) {
        const Size &size = target[other] == 0 && other < given.size() ? given[other] : target[other];
        if (other != axis && (size == -1 || shareASymbol(size, target[axis])))
            return true;
    }
    return !isZeroWith(count, target[axis]);
}

/// A place along an axis, which counts from the end if negative, held within the axis.
Size clampedPlace(const Size &place, const Size &dim)
{
    // Exporters write the highest integer for "to the end".
    if (place.number() && (*place.number() >= INT32_MAX || *place.number() <= -INT32_MAX))
        return *place.number() > 0 ? dim : 0;
    return isAtMost(0, place) ? smaller(place, dim) : isAtMost(place, -1) ? larger(dim + place, 0) : Size();
}

Size stepsWithin(const Size &length, const Size &step)
{
    return isAtMost(1, step) ? floorDivide(larger(length, 0) + step - 1, step) : Size();
}

} // namespace

void inferReshapeSizes(SizeCall &call, bool zeroCopies)
{
    const Sizes &given = call.dims(0);
    const auto count = [&] { return call.hasRank(0) ? productOf(given) : Size(); };
    const bool isForShowing = call.certainty == Certainty::ForShowing;
    // Demands guide made-up inputs, which are never empty.
    const bool heedsZeros = zeroCopies && !(isForShowing && call.demands);
    Sizes dims = call.elements(1);
    const auto rest = std::ranges::find(dims, -1);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        Size &dim = dims[axis];
        const Size copied = axis < given.size() ? given[axis] : Size();
        if (dim == 0 && zeroCopies)
            dim = copied;
        if (dim == -1 || dim == copied || !dim.isKnown())
            continue;
        const bool mayCopy = heedsZeros && mayBeZero(dim) && (axis < given.size() || !call.hasRank(0));
        // Only one may be -1, so beside that no other is negative.
        const bool mayBeRest = rest == dims.end() && !isAtMost(0, dim);
        if (!isForShowing && (mayBeRest || (mayCopy && !isZeroWith(copied, dim))))
            dim = {};
        else if ((mayBeRest || mayCopy) && isShown(dim)
                 && (mayBeRest
                     || (!isZeroWith(copied, dim) && survivesLoneZero(call.elements(1), axis, given, count()))))
            dim = {};
    }
    if (rest != dims.end()) {
        Sizes others = dims;
        others.erase(others.begin() + (rest - dims.begin()));
        *rest = call.hasRank(0) ? restOfReshape(given, std::move(others), call.certainty) : Size();
    }
    if (call.demands && !dims.empty())
        call.demandEqual(count(), productOf(dims));
    call.setDims(std::move(dims));
}

void inferRangeSizes(SizeCall &call)
{
    if (call.elements(0).size() != 1 || call.elements(1).size() != 1 || call.elements(2).size() != 1)
        return;
    const Size &step = call.elements(2)[0];
    const Size sign = isAtMost(step, -1) ? -1 : 1;
    call.setDims({stepsWithin((call.elements(1)[0] - call.elements(0)[0]) * sign, step * sign)});
}

void inferProductSizes(SizeCall &call)
{
    probeSizes(call);
    if (!call.elements(0).empty())
        call.setElements({productOf(call.elements(0))});
}

Size sliceLength(const Size &dim, const std::optional<Size> &begin, const std::optional<Size> &end, const Size &step)
{
    if (!begin && !end)
        return stepsWithin(dim, isAtMost(step, -1) ? step * -1 : step);
    const Size first = begin ? clampedPlace(*begin, dim) : 0;
    // Past the end nothing is left either way, and x[2:] reads best as max(n - 2, 0).
    const bool startsAsGiven = begin && isAtMost(0, *begin) && !isAtMost(INT32_MAX, *begin);
    return stepsWithin((end ? clampedPlace(*end, dim) : dim) - (startsAsGiven ? *begin : first), step);
}

void inferGatherSizes(SizeCall &call, std::optional<int64_t> axis)
{
    probeSizes(call);
    const int64_t rank = std::ssize(call.dims(0));
    if (!call.demands || !axis || *axis < -rank || *axis >= rank)
        return;
    const Size &limit = call.dims(0)[(*axis + rank) % rank];
    call.demandIndices(1, {limit});
    for (const Size &index : call.elements(1)) {
        if (index.number())
            call.demandAtMost(isAtMost(0, index) ? index + 1 : index * -1, limit);
    }
}

void inferCoordinateSizes(SizeCall &call, int64_t first)
{
    probeSizes(call);
    const Sizes &dims = call.dims(0);
    const int64_t count = call.dims(1).empty() ? 0 : call.dims(1).back().number().value_or(0);
    if (first >= 0 && count > 0 && count <= std::ssize(dims) - first)
        call.demandIndices(1, Sizes(dims.begin() + first, dims.begin() + first + count));
}

} // namespace switchyard
