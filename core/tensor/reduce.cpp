#include "core/tensor/reduce.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"

#include <cmath>

namespace switchyard::math {
namespace {

/// A long row of floats goes into several totals side by side, so that no step waits for the one before.
template <bool inAnyOrder, class T, class Total, class Combine>
Total combineRow(Total total, const T *values, int64_t count, Combine combine)
{
    constexpr int64_t width = 8;
    int64_t next = 0;
    if constexpr (inAnyOrder && std::is_same_v<T, float>) {
        if (count >= 4 * width) {
            std::array<Total, width> totals;
            std::copy_n(values, width, totals.begin());
            for (next = width; next + width <= count; next += width) {
#pragma omp simd
                for (int64_t i = 0; i < width; ++i)
                    totals[i] = combine(totals[i], values[next + i]);
            }
            for (const Total part : totals)
                total = combine(total, part);
        }
    }
    for (; next < count; ++next)
        total = combine(total, values[next]);
    return total;
}

/// Combines each element of `x` into its place in `totals`, which has the reduced axes kept.
template <class T, class Total, bool inAnyOrder = true, class Combine>
void combineInto(Tensor &totals, const Tensor &x, Combine combine)
{
    const T *values = x.values<T>().data();
    Total *all = totals.mutableValues<Total>().data();
    for (RowWalk row(x.dims(), stridesOf(x.dims()), broadcastStrides(totals.dims(), x.rank())); row; row.next()) {
        const T *in = values + row.offset[0];
        Total *out = all + row.offset[1];
        if (row.step[1] == 0) {
            *out = combineRow<inAnyOrder>(*out, in, row.length, combine);
        } else {
#pragma omp simd if (std::is_same_v<T, float>)
            for (int64_t i = 0; i < row.length; ++i)
                out[i] = combine(out[i], in[i]);
        }
    }
}

Tensor extremes(bool highest, const Tensor &x, const Dims &keptDims)
{
    Tensor totals = fill(keptDims, widened(highest ? lowestOf(x.dtype()) : highestOf(x.dtype())));
    const auto combine = [&]<class T>(T) {
        if (highest)
            combineInto<T, T>(totals, widened(x), [](T a, T b) { return b > a || std::isunordered(b, b) ? b : a; });
        else
            combineInto<T, T>(totals, widened(x), [](T a, T b) { return b < a || std::isunordered(b, b) ? b : a; });
    };
    if (x.dtype() == DType::Bool)
        combine(bool{});
    else
        visitReal(totals.dtype(), combine);
    return totals;
}

/// Sums are kept in 64 bits, so that a long one loses nothing. A product overflows as its own type would.
Tensor sumsOrProducts(bool multiply, const Tensor &x, const Dims &keptDims)
{
    const Tensor wide = widened(x);
    return visitReal(wide.dtype(), [&]<class T>(T) {
        using Sum = std::conditional_t<std::is_floating_point_v<T>, double,
                                       std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
        Tensor totals = multiply ? fill(keptDims, Tensor::scalar<T>(1)) : Tensor::zeros(dtypeOf<Sum>, keptDims);
        if (multiply)
            combineInto<T, T, false>(totals, wide, [](Wrapping<T> a, Wrapping<T> b) { return T(a * b); });
        else
            combineInto<T, Sum>(totals, wide, [](Wrapping<Sum> a, Sum b) { return Sum(a + b); });
        return totals;
    });
}

/// Rare, so it takes the slow way through the binary op.
Tensor complexTotals(bool multiply, const Tensor &x, const Dims &keptDims)
{
    const Tensor wide = widened(x);
    Tensor totals = fill(keptDims, scalarOf(wide.dtype(), multiply ? 1 : 0));
    const BinaryRow combine = binaryRow(multiply ? Binary::Multiply : Binary::Add, wide.dtype());
    constexpr int64_t width = elementSize(DType::Complex128);
    for (RowWalk row(x.dims(), stridesOf(x.dims()), broadcastStrides(keptDims, x.rank())); row; row.next()) {
        for (int64_t i = 0; i < row.length; ++i) {
            char *total = mutableData(totals) + (row.offset[1] + i * row.step[1]) * width;
            combine(total, 1, dataOf(wide) + (row.offset[0] + i) * width, 1, total, 1);
        }
    }
    return totals;
}

Tensor totalsOf(Reduction reduction, const Tensor &x, const Dims &keptDims)
{
    if (reduction == Reduction::Min || reduction == Reduction::Max)
        return extremes(reduction == Reduction::Max, x, keptDims);
    const bool multiply = reduction == Reduction::Product;
    Tensor totals = isComplex(x.dtype()) ? complexTotals(multiply, x, keptDims) : sumsOrProducts(multiply, x, keptDims);
    if (reduction != Reduction::Mean || totals.size() == 0 || (x.size() == 0 && isInteger(x.dtype())))
        return totals;
    const int64_t count = x.size() / totals.size();
    return apply(Binary::Divide, totals, static_cast<double>(count));
}

template <class T>
void findExtremes(const T *values, const AxisView &view, bool highest, bool last, int64_t *places)
{
    for (int64_t outer = 0; outer < view.outer; ++outer) {
        for (int64_t inner = 0; inner < view.inner; ++inner) {
            const T *line = values + outer * view.length * view.inner + inner;
            int64_t best = 0;
            for (int64_t i = 1; i < view.length; ++i) {
                const T value = line[i * view.inner];
                const T record = line[best * view.inner];
                const bool replacesNan = std::isunordered(record, record) && !std::isunordered(value, value);
                if ((highest ? value > record : value < record) || (last && value == record) || replacesNan)
                    best = i;
            }
            *places++ = best;
        }
    }
}

Tensor lessItsMaximum(const Tensor &x, std::span<const int64_t> axes)
{
    if (!isFloat(x.dtype()))
        failUnsupported(x.dtype());
    const Tensor wide = widened(x);
    return wide - reduce(Reduction::Max, wide, axes, true);
}

} // namespace

Dims reducedDims(const Dims &dims, std::span<const int64_t> axes, bool keepDims)
{
    const AxisSet reduced = axisSet(axes, rankOf(dims));
    Dims result;
    for (int axis = 0; axis < rankOf(dims); ++axis) {
        if (!reduced[axis] || keepDims)
            result.push_back(reduced[axis] ? 1 : dims[axis]);
    }
    return result;
}

Tensor reduce(Reduction reduction, const Tensor &x, std::span<const int64_t> axes, bool keepDims)
{
    if (axes.empty())
        return x;
    const Dims keptDims = reducedDims(x.dims(), axes, true);
    const Tensor totals = keptDims == x.dims() ? x : cast(totalsOf(reduction, x, keptDims), x.dtype());
    return keepDims ? totals : totals.reshaped(reducedDims(x.dims(), axes, false));
}

Tensor argReduce(Reduction reduction, const Tensor &x, int64_t axis, bool last)
{
    const int along = normalizeAxis(axis, x.rank());
    if (x.dims()[along] == 0)
        fail("Axis {} of the shape {} is empty, so it has no extreme.", axis, x.dims());
    Tensor places = Tensor::uninitialized(DType::Int64, withoutAxis(x.dims(), along));
    if (places.size() == 0)
        return places;
    const Tensor wide = x.dtype() == DType::Bool ? cast(x, DType::Int32) : widened(x);
    visitReal(wide.dtype(), [&]<class T>(T) {
        findExtremes(wide.values<T>().data(), AxisView(x.dims(), along), reduction == Reduction::Max, last,
                     places.mutableValues<int64_t>().data());
    });
    return places;
}

Tensor accumulate(Binary op, const Tensor &x, int64_t axis, bool exclusive, bool reverse)
{
    const AxisView view(x.dims(), normalizeAxis(axis, x.rank()));
    if (x.size() == 0)
        return x;
    const Tensor wide = widened(x);
    const BinaryRow combine = binaryRow(op, wide.dtype());
    const Tensor neutral = fill({view.inner}, scalarOf(wide.dtype(), op == Binary::Multiply ? 1 : 0));
    Tensor result = Tensor::uninitialized(wide.dtype(), x.dims());
    const char *in = dataOf(wide);
    char *out = mutableData(result);
    const int64_t rowBytes = view.inner * static_cast<int64_t>(elementSize(wide.dtype()));
    const int64_t step = reverse ? -rowBytes : rowBytes;
    for (int64_t outer = 0; outer < view.outer; ++outer) {
        int64_t at = (outer * view.length + (reverse ? view.length - 1 : 0)) * rowBytes;
        std::memcpy(out + at, exclusive ? dataOf(neutral) : in + at, rowBytes);
        for (int64_t i = 1; i < view.length; ++i, at += step)
            combine(out + at, 1, in + at + (exclusive ? 0 : step), 1, out + at + step, view.inner);
    }
    return cast(result, x.dtype());
}

Tensor softmax(const Tensor &x, int64_t axis)
{
    const std::array axes = {axis};
    const Tensor powers = apply(Unary::Exp, lessItsMaximum(x, axes));
    return cast(powers / reduce(Reduction::Sum, powers, axes, true), x.dtype());
}

Tensor logSoftmax(const Tensor &x, int64_t axis)
{
    const std::array axes = {axis};
    const Tensor shifted = lessItsMaximum(x, axes);
    return cast(shifted - apply(Unary::Log, reduce(Reduction::Sum, apply(Unary::Exp, shifted), axes, true)), x.dtype());
}

Moments moments(const Tensor &x, std::span<const int64_t> axes)
{
    const Tensor mean = reduce(Reduction::Mean, x, axes, true);
    return {mean, reduce(Reduction::Mean, apply(Binary::SquaredDifference, x, mean), axes, true)};
}

Tensor normalize(const Tensor &x, const Moments &moments, double epsilon, const Tensor &scale, const Tensor &offset)
{
    const auto wide = [dtype = computeDType(x.dtype())](const Tensor &tensor) { return cast(tensor, dtype); };
    const Tensor factor = apply(Unary::Rsqrt, wide(moments.variance) + epsilon) * wide(scale);
    return cast((wide(x) - wide(moments.mean)) * factor + wide(offset), x.dtype());
}

Tensor alongAxis(const Tensor &values, const Tensor &x, int64_t axis)
{
    const int along = normalizeAxis(axis, x.rank());
    if (values.rank() != 1 || values.size() != x.dim(along))
        fail("Axis {} of the shape {} needs a vector of {} values, not a tensor of shape {}.", along, x.dims(),
             x.dim(along), values.dims());
    return values.reshaped(withDim(Dims(x.rank(), 1), along, values.size()));
}

} // namespace switchyard::math
