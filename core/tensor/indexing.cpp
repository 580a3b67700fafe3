#include "core/tensor/indexing.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"

#include <cmath>
#include <numeric>

namespace switchyard::math {
namespace {

int64_t checkedIndex(int64_t index, int64_t dim, Negative negative)
{
    const int64_t lowest = negative == Negative::FromEnd ? -dim : 0;
    if (index < lowest || index >= dim)
        fail("The index {} is not in [{}, {}).", index, lowest, dim);
    return index < 0 ? index + dim : index;
}

Dims checkedIndices(const Tensor &indices, int64_t dim, Negative negative)
{
    Dims places = indices.toInts();
    for (int64_t &place : places)
        place = checkedIndex(place, dim, negative);
    return places;
}

/// For each coordinate in `indices`, the row of `dims` that it names.
Dims rowsOfCoordinates(const Dims &dims, const Tensor &indices, int batchRank, Negative negative)
{
    const int64_t depth = indices.dim(-1);
    const int64_t count = productOfDims(withoutAxis(indices.dims(), -1));
    const int64_t batches = productOfDims(subDims(dims, 0, batchRank));
    AllocationLimit::check(count, sizeof(int64_t));
    const Dims coordinates = indices.toInts();
    Dims rows(count);
    for (int64_t i = 0; i < count; ++i) {
        int64_t row = i / (count / batches);
        for (int64_t axis = 0; axis < depth; ++axis) {
            const int64_t dim = dims[batchRank + axis];
            row = row * dim + checkedIndex(coordinates[i * depth + axis], dim, negative);
        }
        rows[i] = row;
    }
    return rows;
}

/// For each element of `indices`, the flat place in `dims` that it names.
Dims placesOfElements(const Dims &dims, const Tensor &indices, int64_t axis)
{
    requireRank(indices.dims(), rankOf(dims), "The indices");
    const int along = normalizeAxis(axis, rankOf(dims));
    for (int i = 0; i < rankOf(dims); ++i) {
        if (i != along && indices.dims()[i] > dims[i])
            fail("Indices of shape {} reach past the shape {}.", indices.dims(), dims);
    }
    Dims places = checkedIndices(indices, dims[along], Negative::FromEnd);
    const Dims strides = stridesOf(dims);
    for (RowWalk row(indices.dims(), stridesOf(indices.dims()), withDim(strides, along, 0)); row; row.next()) {
        for (int64_t i = 0; i < row.length; ++i) {
            int64_t &place = places[row.offset[0] + i];
            place = place * strides[along] + row.offset[1] + i * row.step[1];
        }
    }
    return places;
}

void requireUpdates(const Tensor &updates, const Dims &wanted)
{
    if (updates.dims() != wanted)
        fail("The updates must have the shape {}, not {}.", wanted, updates.dims());
}

} // namespace

Dims gatherDims(const Dims &dims, const Dims &indices, int64_t axis, int64_t batchRank)
{
    const int along = normalizeAxis(axis, rankOf(dims));
    if (batchRank < 0 || batchRank > along || batchRank > rankOf(indices))
        fail("There cannot be {} batch dimensions with axis {} and indices of shape {}.", batchRank, axis, indices);
    Dims result;
    for (int i = 0; i < along; ++i)
        result.push_back(i < batchRank ? sameDim(dims[i], indices[i]) : dims[i]);
    result.insert(result.end(), indices.begin() + batchRank, indices.end());
    result.insert(result.end(), dims.begin() + along + 1, dims.end());
    return result;
}

Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis, int64_t batchRank, Negative negative)
{
    Tensor result = Tensor::uninitialized(x.dtype(), gatherDims(x.dims(), indices.dims(), axis, batchRank));
    if (result.size() == 0)
        return result;
    const AxisView view(x.dims(), normalizeAxis(axis, x.rank()));
    const Dims places = checkedIndices(indices, view.length, negative);
    const int64_t batches =
        std::accumulate(x.dims().begin(), x.dims().begin() + batchRank, int64_t{1}, std::multiplies());
    const int64_t perBatch = indices.size() / batches;
    const ElementCopier copier(result, x);
    for (int64_t outer = 0, out = 0; outer < view.outer; ++outer) {
        const int64_t *batch = places.data() + outer / (view.outer / batches) * perBatch;
        for (int64_t i = 0; i < perBatch; ++i, out += view.inner)
            copier.copy(out, (outer * view.length + batch[i]) * view.inner, view.inner);
    }
    return result;
}

Dims gatherNdDims(const Dims &dims, const Dims &indices, int64_t batchRank)
{
    requireRankAtLeast(indices, 1, "The indices");
    if (batchRank < 0 || batchRank >= rankOf(indices) || indices.back() < 0
        || indices.back() > rankOf(dims) - batchRank)
        fail("Indices of shape {} do not hold coordinates within the shape {}.", indices, dims);
    Dims result = withoutAxis(indices, -1);
    for (int i = 0; i < batchRank; ++i)
        result[i] = sameDim(result[i], dims[i]);
    return joinDims(result, dimsFrom(dims, static_cast<int>(batchRank + indices.back())));
}

Tensor gatherNd(const Tensor &x, const Tensor &indices, int64_t batchRank, Negative negative)
{
    Dims dims = gatherNdDims(x.dims(), indices.dims(), batchRank);
    const int64_t rowSize = productOfDims(dimsFrom(dims, indices.rank() - 1));
    return gatherRows(x, rowsOfCoordinates(x.dims(), indices, static_cast<int>(batchRank), negative), rowSize,
                      std::move(dims));
}

Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis)
{
    return gatherRows(x, placesOfElements(x.dims(), indices, axis), 1, indices.dims());
}

Tensor scatter(const Tensor &x, const Tensor &indices, const Tensor &updates, Combiner combiner)
{
    const Dims dims = gatherDims(x.dims(), indices.dims(), 0);
    if (updates.rank() > 0)
        requireUpdates(updates, dims);
    return scatterRows(x, checkedIndices(indices, x.dim(0), Negative::Refused), AxisView(x.dims(), 0).inner,
                       broadcastTo(updates, dims), combiner);
}

Tensor scatterNd(const Tensor &x, const Tensor &indices, const Tensor &updates, Combiner combiner, Negative negative)
{
    const Dims dims = gatherNdDims(x.dims(), indices.dims());
    requireUpdates(updates, dims);
    return scatterRows(x, rowsOfCoordinates(x.dims(), indices, 0, negative),
                       productOfDims(dimsFrom(dims, indices.rank() - 1)), updates, combiner);
}

Tensor scatterElements(const Tensor &x, const Tensor &indices, const Tensor &updates, int64_t axis, Combiner combiner)
{
    requireUpdates(updates, indices.dims());
    return scatterRows(x, placesOfElements(x.dims(), indices, axis), 1, updates, combiner);
}

Tensor gatherRows(const Tensor &x, std::span<const int64_t> rows, int64_t rowSize, Dims resultDims)
{
    Tensor result = Tensor::uninitialized(x.dtype(), std::move(resultDims));
    SWITCHYARD_ASSERT(result.size() == std::ssize(rows) * rowSize);
    const ElementCopier copier(result, x);
    for (int64_t i = 0; i < std::ssize(rows); ++i)
        copier.copy(i * rowSize, rows[i] * rowSize, rowSize);
    return result;
}

Tensor scatterRows(const Tensor &x, std::span<const int64_t> rows, int64_t rowSize, const Tensor &updates,
                   Combiner combiner)
{
    requireSameDType(x, updates);
    SWITCHYARD_ASSERT(updates.size() == std::ssize(rows) * rowSize);
    if (combiner && computeDType(x.dtype()) != x.dtype())
        return cast(scatterRows(widened(x), rows, rowSize, widened(updates), combiner), x.dtype());
    if (combiner && x.dtype() == DType::String)
        failUnsupported(x.dtype());
    Tensor result = mutableCopy(x);
    const ElementCopier copier(result, updates);
    const BinaryRow combine = combiner ? binaryRow(*combiner, x.dtype()) : nullptr;
    const int64_t rowBytes = rowSize * static_cast<int64_t>(elementSize(x.dtype()));
    const char *in = dataOf(updates);
    char *out = mutableData(result);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
        if (rows[i] >= 0 && combine)
            combine(out + rows[i] * rowBytes, 1, in + i * rowBytes, 1, out + rows[i] * rowBytes, rowSize);
        else if (rows[i] >= 0)
            copier.copy(rows[i] * rowSize, i * rowSize, rowSize);
    }
    return result;
}

Dims oneHotDims(const Dims &indices, int64_t depth, int64_t axis)
{
    Dims dims = indices;
    dims.insert(dims.begin() + normalizeAxis(axis, rankOf(indices) + 1), depth);
    return dims;
}

Tensor oneHot(const Tensor &indices, int64_t depth, int64_t axis, const Tensor &on, const Tensor &off,
              Negative negative)
{
    if (on.size() != 1)
        fail("The value must be a scalar, but has the shape {}.", on.dims());
    Tensor result = fill(oneHotDims(indices.dims(), depth, axis), off);
    const int64_t inner = AxisView(result.dims(), normalizeAxis(axis, result.rank())).inner;
    const ElementCopier copier(result, on);
    const Dims places = indices.toInts();
    for (int64_t i = 0; i < indices.size(); ++i) {
        const int64_t place = places[i] + (places[i] < 0 && negative == Negative::FromEnd ? depth : 0);
        if (place >= 0 && place < depth)
            copier.copy((i / inner * depth + place) * inner + i % inner, 0, 1);
    }
    return result;
}

Tensor nonZeroCoordinates(const Tensor &x)
{
    const Tensor mask = x.dtype() == DType::Bool ? x : apply(Binary::NotEqual, x, Tensor::zeros(x.dtype(), {}));
    const std::span<const bool> flags = mask.values<bool>();
    Tensor result = Tensor::uninitialized(DType::Int64, {std::ranges::count(flags, true), x.rank()});
    const Dims strides = stridesOf(x.dims());
    int64_t *out = result.mutableValues<int64_t>().data();
    for (int64_t place = 0; place < x.size(); ++place) {
        for (int axis = 0; flags[place] && axis < x.rank(); ++axis)
            *out++ = place / strides[axis] % x.dims()[axis];
    }
    return result;
}

int64_t rangeLength(const Tensor &start, const Tensor &limit, const Tensor &delta)
{
    if (start.size() != 1 || limit.size() != 1 || delta.size() != 1)
        fail("The start, the limit and the step of a range must be scalars.");
    if (delta.toDouble() == 0)
        fail("The step of a range cannot be 0.");
    if (isFloat(start.dtype())) {
        const double length = std::ceil(((widened(limit) - widened(start)) / widened(delta)).toDouble());
        if (!(length < 0x1p62))
            fail("A range from {} to {} in steps of {} is too long.", start.toDouble(), limit.toDouble(),
                 delta.toDouble());
        return static_cast<int64_t>(std::max(length, 0.0));
    }
    const bool rises = delta.toInt() > 0;
    const int64_t low = (rises ? start : limit).toInt();
    const int64_t high = (rises ? limit : start).toInt();
    if (high <= low)
        return 0;
    const auto step = static_cast<uint64_t>(delta.toInt());
    const uint64_t last = (static_cast<uint64_t>(high) - low - 1) / (rises ? step : 0 - step);
    return static_cast<int64_t>(std::min<uint64_t>(last, INT64_MAX - 1)) + 1;
}

Tensor range(const Tensor &start, const Tensor &limit, const Tensor &delta)
{
    const int64_t length = rangeLength(start, limit, delta);
    Tensor result = Tensor::uninitialized(computeDType(start.dtype()), {length});
    visitReal(result.dtype(), [&]<class T>(T) {
        const Wrapping<T> first = widened(start).values<T>()[0];
        const Wrapping<T> step = widened(delta).values<T>()[0];
        T *out = result.mutableValues<T>().data();
        for (int64_t i = 0; i < length; ++i)
            out[i] = T(first + Wrapping<T>(i) * step);
    });
    return cast(result, start.dtype());
}

Tensor iota(int64_t count)
{
    Tensor result = Tensor::uninitialized(DType::Int64, {count});
    const std::span<int64_t> values = result.mutableValues<int64_t>();
    std::iota(values.begin(), values.end(), 0);
    return result;
}

} // namespace switchyard::math
