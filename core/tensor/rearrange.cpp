#include "core/tensor/rearrange.h"

#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"
#include "core/tensor/strided.h"

namespace switchyard::math {
namespace {

struct SliceLayout {
    Dims dims;
    Layout layout;
};

SliceLayout layoutOfSlice(const Dims &dims, const SliceRanges &ranges)
{
    if (ranges.size() != dims.size())
        fail("A slice of the shape {} needs {} ranges, not {}.", dims, dims.size(), ranges.size());
    SliceLayout result = {{}, {stridesOf(dims)}};
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const auto [start, count, step] = ranges[axis];
        const bool startFits = start >= 0 && start < dims[axis];
        const bool fits = startFits && count > 0 && step != 0
                          && count - 1 <= (step > 0 ? (dims[axis] - 1 - start) / step : -(start / step));
        if (count != 0 && !fits)
            fail("{} elements from index {} do not lie within axis {} of the shape {}.", count, start, axis, dims);
        result.dims.push_back(count);
        result.layout.offset += count > 0 ? start * result.layout.strides[axis] : 0;
        result.layout.strides[axis] *= count > 1 ? step : 1;
    }
    return result;
}

/// Writes the parts side by side. Each of them, and the result, is seen as a matrix of `rows` rows.
void interleave(Tensor &result, std::span<const Tensor> parts, int64_t rows)
{
    int64_t column = 0;
    for (const Tensor &part : parts) {
        const ElementCopier copier(result, part);
        if (part.size() == 0)
            continue;
        const int64_t width = part.size() / rows;
        const int64_t resultWidth = result.size() / rows;
        if (width == 1) {
            copier.copyStrided(column, resultWidth, 0, 1, rows);
        } else {
            for (int64_t row = 0; row < rows; ++row)
                copier.copy(row * resultWidth + column, row * width, width);
        }
        column += width;
    }
}

int64_t floorMod(int64_t a, int64_t b)
{
    return a % b < 0 ? a % b + b : a % b;
}

int64_t sourceOfPadding(int64_t place, int64_t dim, PadMode mode)
{
    if (mode == PadMode::Edge || dim == 1)
        return std::clamp<int64_t>(place, 0, dim - 1);
    if (mode == PadMode::Wrap)
        return floorMod(place, dim);
    const int64_t period = mode == PadMode::Reflect ? 2 * dim - 2 : 2 * dim;
    const int64_t phase = floorMod(place, period);
    return phase < dim ? phase : period - phase - (mode == PadMode::Reflect ? 0 : 1);
}

Tensor padFromItself(Tensor x, const Dims &before, const Dims &dims, PadMode mode)
{
    for (int axis = 0; axis < x.rank(); ++axis) {
        const int64_t dim = x.dims()[axis];
        if (dims[axis] == dim && before[axis] == 0)
            continue;
        if (dim == 0)
            fail("Axis {} is empty, so it has nothing to be padded with.", axis);
        Tensor sources = Tensor::uninitialized(DType::Int64, {dims[axis]});
        int64_t place = -before[axis];
        for (int64_t &source : sources.mutableValues<int64_t>())
            source = sourceOfPadding(place++, dim, mode);
        x = gather(x, sources, axis);
    }
    return x;
}

} // namespace

Tensor fill(Dims dims, const Tensor &value)
{
    if (value.size() != 1)
        fail("The value must be a scalar, but has the shape {}.", value.dims());
    Tensor result = Tensor::uninitialized(value.dtype(), std::move(dims));
    AllocationLimit::check(result.size(), value.byteSize());
    ElementCopier(result, value).copyStrided(0, 1, 0, 0, result.size());
    return result;
}

Tensor broadcastTo(const Tensor &x, const Dims &dims)
{
    if (x.dims() == dims)
        return x;
    if (broadcastDims(x.dims(), dims) != dims)
        fail("The shape {} cannot be broadcast to {}.", x.dims(), dims);
    return readStrided(x, dims, {broadcastStrides(x.dims(), rankOf(dims))});
}

Dims tiledDims(const Dims &dims, const Dims &multiples)
{
    if (multiples.size() != dims.size())
        fail("The shape {} needs {} multiples, not {}.", dims, dims.size(), multiples.size());
    Dims result;
    for (size_t axis = 0; axis < dims.size(); ++axis)
        result.push_back(multiplyDims(dims[axis], multiples[axis]));
    return result;
}

Tensor tile(const Tensor &x, const Dims &multiples)
{
    const Dims dims = tiledDims(x.dims(), multiples);
    Dims repeated;
    Dims single;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (multiples[axis] < 0)
            fail("A multiple cannot be negative, but one is {}.", multiples[axis]);
        repeated.insert(repeated.end(), {multiples[axis], x.dims()[axis]});
        single.insert(single.end(), {1, x.dims()[axis]});
    }
    return broadcastTo(x.reshaped(single), repeated).reshaped(dims);
}

Dims transposedDims(const Dims &dims, std::span<const int64_t> permutation)
{
    if (permutation.size() != dims.size() || std::ranges::count(axisSet(permutation, rankOf(dims)), false) > 0)
        fail("The permutation must name each axis of the shape {} once.", dims);
    Dims result;
    for (const int64_t axis : permutation)
        result.push_back(dims[normalizeAxis(axis, rankOf(dims))]);
    return result;
}

Tensor transpose(const Tensor &x, std::span<const int64_t> permutation)
{
    const Dims dims = transposedDims(x.dims(), permutation);
    const Dims strides = transposedDims(broadcastStrides(x.dims(), x.rank()), permutation);
    if (strides == broadcastStrides(dims, x.rank()))
        return x.reshaped(dims);
    return readStrided(x, dims, {strides});
}

Dims movingAxis(int rank, int64_t from, int64_t to)
{
    const int moved = normalizeAxis(from, rank);
    Dims permutation = withoutAxis(axisRange(0, rank), moved);
    permutation.insert(permutation.begin() + normalizeAxis(to, rank), moved);
    return permutation;
}

Tensor moveAxis(const Tensor &x, int64_t from, int64_t to)
{
    return transpose(x, movingAxis(x.rank(), from, to));
}

SliceRange pythonRange(int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step)
{
    if (step == 0)
        fail("The step of a slice cannot be 0.");
    const int64_t lowest = step > 0 ? 0 : -1;
    const int64_t highest = dim + lowest;
    const auto place = [&](int64_t index) { return std::clamp(index < 0 ? index + dim : index, lowest, highest); };
    const int64_t start = begin ? place(*begin) : step > 0 ? lowest : highest;
    const int64_t distance = (end ? place(*end) : step > 0 ? highest : lowest) - start;
    if (distance == 0 || (distance < 0) != (step < 0))
        return {};
    return {start, distance / step + (distance % step != 0 ? 1 : 0), step};
}

SliceRanges wholeRanges(const Dims &dims)
{
    SliceRanges ranges;
    for (const int64_t dim : dims)
        ranges.push_back({0, dim});
    return ranges;
}

Tensor slice(const Tensor &x, const SliceRanges &ranges)
{
    const auto [dims, layout] = layoutOfSlice(x.dims(), ranges);
    if (dims == x.dims() && layout.offset == 0)
        return x;
    return readStrided(x, dims, layout);
}

Tensor sliceAxis(const Tensor &x, int64_t axis, int64_t start, int64_t count)
{
    SliceRanges ranges = wholeRanges(x.dims());
    ranges[normalizeAxis(axis, x.rank())] = {start, count};
    return slice(x, ranges);
}

Tensor replaceSlice(const Tensor &x, const SliceRanges &ranges, const Tensor &values)
{
    const auto [dims, layout] = layoutOfSlice(x.dims(), ranges);
    Tensor result = mutableCopy(x);
    copyStrided(dims, result, layout, broadcastTo(values, dims), {stridesOf(dims)});
    return result;
}

Tensor rowOf(const Tensor &x, int64_t index)
{
    if (index < 0 || index >= x.dim(0))
        fail("A tensor of shape {} has no row {}.", x.dims(), index);
    Tensor row = Tensor::uninitialized(x.dtype(), dimsFrom(x.dims(), 1));
    ElementCopier(row, x).copy(0, index * row.size(), row.size());
    return row;
}

Dims concatDims(const Dims &a, const Dims &b, int64_t axis)
{
    const int along = normalizeAxis(axis, rankOf(a));
    Dims dims = a;
    for (int i = 0; i < rankOf(a); ++i) {
        if (a.size() != b.size() || (i != along && a[i] != b[i] && a[i] != unknownDim && b[i] != unknownDim))
            fail("The shapes {} and {} cannot be joined along axis {}.", a, b, axis);
        dims[i] = i == along ? addDims(a[i], b[i]) : std::max(a[i], b[i]);
    }
    return dims;
}

Tensor concat(std::span<const Tensor> parts, int64_t axis)
{
    if (parts.empty())
        fail("There is nothing to concatenate.");
    const int along = normalizeAxis(axis, parts[0].rank());
    if (parts.size() == 1)
        return parts[0];
    Dims dims = parts[0].dims();
    for (const Tensor &part : parts.subspan(1))
        dims = concatDims(dims, part.dims(), along);
    Tensor result = Tensor::uninitialized(parts[0].dtype(), std::move(dims));
    interleave(result, parts, AxisView(result.dims(), along).outer);
    return result;
}

Tensor stack(std::span<const Tensor> parts, int64_t axis)
{
    if (parts.empty())
        fail("There is nothing to stack.");
    Dims dims = parts[0].dims();
    for (const Tensor &part : parts) {
        if (part.dims() != dims)
            fail("Tensors of the shapes {} and {} cannot be stacked.", dims, part.dims());
    }
    const int along = normalizeAxis(axis, rankOf(dims) + 1);
    dims.insert(dims.begin() + along, std::ssize(parts));
    Tensor result = Tensor::uninitialized(parts[0].dtype(), std::move(dims));
    interleave(result, parts, AxisView(result.dims(), along).outer);
    return result;
}

Tensors split(const Tensor &x, int64_t axis, std::span<const int64_t> sizes)
{
    const int along = normalizeAxis(axis, x.rank());
    Tensors parts;
    parts.reserve(sizes.size());
    int64_t start = 0;
    for (const int64_t size : sizes) {
        parts.push_back(sliceAxis(x, along, start, size));
        start += size;
    }
    if (start != x.dims()[along])
        fail("The sizes add up to {}, which is not the size of axis {} of the shape {}.", start, axis, x.dims());
    return parts;
}

Tensors unstack(const Tensor &x, int64_t axis)
{
    const Tensor rows = moveAxis(x, axis, 0);
    AllocationLimit::check(rows.dim(0), sizeof(Tensor));
    Tensors parts;
    parts.reserve(rows.dim(0));
    for (int64_t index = 0; index < rows.dim(0); ++index)
        parts.push_back(rowOf(rows, index));
    return parts;
}

Tensor reverse(const Tensor &x, std::span<const int64_t> axes)
{
    SliceRanges ranges = wholeRanges(x.dims());
    for (const int64_t axis : axes) {
        SliceRange &range = ranges[normalizeAxis(axis, x.rank())];
        if (range.step < 0)
            fail("Axis {} is given twice.", axis);
        range = {range.count - 1, range.count, -1};
    }
    return slice(x, ranges);
}

Tensor reverseSequences(const Tensor &x, const Dims &lengths, int64_t timeAxis, int64_t batchAxis)
{
    const int time = normalizeAxis(timeAxis, x.rank());
    const int batch = normalizeAxis(batchAxis, x.rank());
    if (time == batch)
        fail("The sequence and the batch cannot both be axis {}.", time);
    if (std::ssize(lengths) != x.dims()[batch])
        fail("There are {} lengths for a batch of {}.", lengths.size(), x.dims()[batch]);
    Tensor result = mutableCopy(x);
    const Dims strides = stridesOf(x.dims());
    const Dims backwards = withDim(strides, time, -strides[time]);
    for (int64_t entry = 0; entry < std::ssize(lengths); ++entry) {
        const int64_t length = lengths[entry];
        if (length < 0 || length > x.dims()[time])
            fail("The length {} of sequence {} is not in [0, {}].", length, entry, x.dims()[time]);
        const int64_t start = entry * strides[batch];
        copyStrided(withDim(withDim(x.dims(), batch, 1), time, length), result, {strides, start}, x,
                    {backwards, start + (length - 1) * strides[time]});
    }
    return result;
}

Tensor roll(const Tensor &x, int64_t axis, int64_t shift)
{
    const int64_t dim = x.dims()[normalizeAxis(axis, x.rank())];
    const int64_t moved = dim == 0 ? 0 : floorMod(shift, dim);
    return concat(Tensors{sliceAxis(x, axis, dim - moved, moved), sliceAxis(x, axis, 0, dim - moved)}, axis);
}

Dims paddedDims(const Dims &dims, const Dims &before, const Dims &after)
{
    if (before.size() != dims.size() || after.size() != dims.size())
        fail("The shape {} needs padding for {} axes, not {}.", dims, dims.size(), before.size());
    Dims result = dims;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        int64_t &dim = result[axis];
        if (dim != unknownDim
            && (before[axis] == INT64_MIN || __builtin_add_overflow(dim, before[axis], &dim)
                || __builtin_add_overflow(dim, after[axis], &dim) || dim < 0))
            fail("Axis {} of the shape {} cannot be padded by {} and {}.", axis, dims, before[axis], after[axis]);
    }
    return result;
}

Tensor pad(const Tensor &x, const Dims &before, const Dims &after, PadMode mode, const Tensor &value)
{
    const Dims dims = paddedDims(x.dims(), before, after);
    if (mode != PadMode::Constant)
        return padFromItself(x, before, dims, mode);
    if (dims == x.dims() && before == after)
        return x;
    Tensor result = value ? fill(dims, value) : Tensor::zeros(x.dtype(), dims);
    Layout to = {stridesOf(dims)};
    Layout from = {stridesOf(x.dims())};
    Dims kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const int64_t added = std::clamp<int64_t>(before[axis], 0, dims[axis]);
        const int64_t cropped = std::clamp<int64_t>(-before[axis], 0, x.dims()[axis]);
        kept.push_back(std::min(x.dims()[axis] - cropped, dims[axis] - added));
        to.offset += added * to.strides[axis];
        from.offset += cropped * from.strides[axis];
    }
    copyStrided(kept, result, to, x, from);
    return result;
}

Tensor shuffle(const Tensor &x, const Shuffle &how)
{
    return transpose(x.reshaped(how.split), how.permutation).reshaped(how.result);
}

Shuffle spaceToDepth(const Dims &dims, int64_t block, bool channelsFirst)
{
    requireRank(dims, 4, "The input");
    const int64_t channels = dims[channelsFirst ? 1 : 3];
    const int64_t height = divideDim(dims[channelsFirst ? 2 : 1], block);
    const int64_t width = divideDim(dims[channelsFirst ? 3 : 2], block);
    const int64_t depth = productOfDims({channels, block, block});
    if (channelsFirst)
        return {{dims[0], channels, height, block, width, block}, {0, 3, 5, 1, 2, 4}, {dims[0], depth, height, width}};
    return {{dims[0], height, block, width, block, channels}, {0, 1, 3, 2, 4, 5}, {dims[0], height, width, depth}};
}

Shuffle depthToSpace(const Dims &dims, int64_t block, bool channelsFirst, bool channelMajor)
{
    requireRank(dims, 4, "The input");
    const int64_t channels = divideDim(divideDim(dims[channelsFirst ? 1 : 3], block), block);
    const int64_t height = dims[channelsFirst ? 2 : 1];
    const int64_t width = dims[channelsFirst ? 3 : 2];
    const Dims space = {multiplyDims(height, block), multiplyDims(width, block)};
    const Dims depth = channelMajor ? Dims{channels, block, block} : Dims{block, block, channels};
    if (channelsFirst)
        return {joinDims(joinDims({dims[0]}, depth), {height, width}),
                channelMajor ? Dims{0, 1, 4, 2, 5, 3} : Dims{0, 3, 4, 1, 5, 2},
                {dims[0], channels, space[0], space[1]}};
    return {joinDims({dims[0], height, width}, depth),
            channelMajor ? Dims{0, 1, 4, 2, 5, 3} : Dims{0, 1, 3, 2, 4, 5},
            {dims[0], space[0], space[1], channels}};
}

Shuffle spaceToBatch(const Dims &dims, const Dims &blocks)
{
    const int count = rankOf(blocks);
    const Dims rest = dimsFrom(dims, count + 1);
    Shuffle how = {{dims[0]}, Dims(2 * count + 1, 0), {multiplyDims(dims[0], productOfDims(blocks))}};
    for (int i = 0; i < count; ++i) {
        how.result.push_back(divideDim(dims[i + 1], blocks[i]));
        how.split = joinDims(how.split, {how.result.back(), blocks[i]});
        how.permutation[i] = 2 * i + 2;
        how.permutation[count + 1 + i] = 2 * i + 1;
    }
    return {joinDims(how.split, {productOfDims(rest)}), joinDims(how.permutation, {2 * count + 1}),
            joinDims(how.result, rest)};
}

Shuffle batchToSpace(const Dims &dims, const Dims &blocks)
{
    const int count = rankOf(blocks);
    const Dims rest = dimsFrom(dims, count + 1);
    Shuffle how = {{}, {count}, {dims[0]}};
    for (int i = 0; i < count; ++i) {
        how.result[0] = divideDim(how.result[0], blocks[i]);
        how.result.push_back(multiplyDims(dims[i + 1], blocks[i]));
        how.permutation = joinDims(how.permutation, {count + 1 + i, i});
    }
    how.split = joinDims(blocks, withDim(subDims(dims, 0, count + 1), 0, how.result[0]));
    return {joinDims(how.split, {productOfDims(rest)}), joinDims(how.permutation, {2 * count + 1}),
            joinDims(how.result, rest)};
}

} // namespace switchyard::math
