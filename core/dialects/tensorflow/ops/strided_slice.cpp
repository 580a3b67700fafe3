#include "core/dialects/tensorflow/ops/strided_slice.h"

#include "core/ops/pure_op.h"

#include <bit>

namespace switchyard {
namespace {

math::SliceRange rangeOf(const StridedSliceForm::Axis &axis, int64_t dim, int64_t begin, int64_t end, int64_t step)
{
    if (!axis.shrinks)
        return math::pythonRange(dim, axis.fromStart ? std::nullopt : std::optional(begin),
                                 axis.toEnd ? std::nullopt : std::optional(end), step);
    if (step <= 0)
        math::fail("A single index cannot have the step {}.", step);
    if (begin < -dim || begin >= dim)
        math::fail("The slice index {} is out of bounds for a dimension of {}.", begin, dim);
    return {begin < 0 ? begin + dim : begin, 1};
}

Dims resultDimsOf(const StridedSliceForm &form, const math::SliceRanges &ranges)
{
    Dims dims;
    for (const int axis : form.resultAxes)
        dims.push_back(axis < 0 ? 1 : ranges[axis].count);
    return dims;
}

} // namespace

StridedSliceForm stridedSliceForm(const Node &node, int rank, int entryCount)
{
    constexpr int maxEntries = 32;
    if (entryCount > maxEntries)
        math::fail("A slice can have at most {} entries, but this one has {}.", maxEntries, entryCount);
    const auto maskOf = [&](std::string_view name) {
        return static_cast<uint64_t>(node.attribute<int64_t>(name)) & ((uint64_t{1} << entryCount) - 1);
    };
    const uint64_t ellipsis = maskOf("ellipsis_mask");
    const uint64_t newAxes = maskOf("new_axis_mask") & ~ellipsis;
    const uint64_t fromStart = maskOf("begin_mask");
    const uint64_t toEnd = maskOf("end_mask");
    const uint64_t shrinks = maskOf("shrink_axis_mask");
    if (std::popcount(ellipsis) > 1)
        math::fail("A slice can have only one ellipsis.");
    const int indexed = entryCount - std::popcount(ellipsis | newAxes);
    if (indexed > rank)
        math::fail("{} indices are too many for a tensor of rank {}.", indexed, rank);

    StridedSliceForm form;
    const auto add = [&form](StridedSliceForm::Axis axis) {
        if (!axis.shrinks)
            form.resultAxes.push_back(static_cast<int>(form.axes.size()));
        form.axes.push_back(axis);
    };
    for (int entry = 0; entry < entryCount; ++entry) {
        const auto has = [entry](uint64_t mask) { return (mask >> entry & 1) != 0; };
        if (has(ellipsis)) {
            for (int i = indexed; i < rank; ++i)
                add({});
        } else if (has(newAxes)) {
            form.resultAxes.push_back(-1);
        } else {
            add({entry, has(fromStart), has(toEnd), has(shrinks)});
        }
    }
    while (std::ssize(form.axes) < rank)
        add({});
    return form;
}

Tensor StridedSlice::read(const Tensor &x) const
{
    return math::slice(x, ranges).reshaped(resultDims);
}

Tensor StridedSlice::write(const Tensor &x, const Tensor &values) const
{
    Dims counts;
    for (const math::SliceRange &range : ranges)
        counts.push_back(range.count);
    return math::replaceSlice(x, ranges, math::broadcastTo(values, resultDims).reshaped(counts));
}

StridedSlice stridedSliceOf(const KernelCall &call, const Dims &dims)
{
    const Tensor &begin = call.input(1);
    const Tensor &end = call.input(2);
    const Tensor &strides = call.input(3);
    if (begin.rank() != 1 || end.dims() != begin.dims() || strides.dims() != begin.dims())
        math::fail("Begin, end and strides must be vectors of one length, but have the shapes {}, {} and {}.",
                   begin.dims(), end.dims(), strides.dims());
    const StridedSliceForm form =
        stridedSliceForm(call.node(), math::rankOf(dims), static_cast<int>(std::min<int64_t>(begin.size(), INT32_MAX)));
    const Dims begins = begin.toInts();
    const Dims ends = end.toInts();
    const Dims steps = strides.toInts();
    StridedSlice result = {math::wholeRanges(dims)};
    for (int index = 0; index < math::rankOf(dims); ++index) {
        if (const int entry = form.axes[index].entry; entry >= 0)
            result.ranges[index] = rangeOf(form.axes[index], dims[index], begins[entry], ends[entry], steps[entry]);
    }
    result.resultDims = resultDimsOf(form, result.ranges);
    return result;
}

void inferStridedSlice(InferCall &call)
{
    const int64_t entryCount = std::max({sizeOf(call, 1), sizeOf(call, 2), sizeOf(call, 3)});
    if (!haveRanks(call, 1) || entryCount == unknownDim || entryCount > INT32_MAX)
        return;
    const Dims &dims = call.shape(0).dims();
    const StridedSliceForm form = stridedSliceForm(call.node(), math::rankOf(dims), static_cast<int>(entryCount));
    const auto entriesOf = [&](int input) {
        auto entries = call.partialInts(input).value_or(std::vector<std::optional<int64_t>>());
        entries.resize(entryCount);
        return entries;
    };
    const auto begins = entriesOf(1);
    const auto ends = entriesOf(2);
    const auto steps = entriesOf(3);
    math::SliceRanges ranges = math::wholeRanges(dims);
    for (int index = 0; index < math::rankOf(dims); ++index) {
        const StridedSliceForm::Axis &axis = form.axes[index];
        if (axis.entry < 0 || axis.shrinks || dims[index] == 0)
            continue;
        const auto &begin = begins[axis.entry];
        const auto &end = ends[axis.entry];
        const auto &step = steps[axis.entry];
        if (dims[index] != unknownDim && step && (begin || axis.fromStart) && (end || axis.toEnd))
            ranges[index] = rangeOf(axis, dims[index], begin.value_or(0), end.value_or(0), *step);
        else
            ranges[index].count = unknownDim;
    }
    call.setShape(0, resultDimsOf(form, ranges));
}

} // namespace switchyard
