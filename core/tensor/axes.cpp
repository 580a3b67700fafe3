#include "core/tensor/axes.h"

#include "core/tensor/fail.h"

#include <numeric>

namespace switchyard::math {

int normalizeAxis(int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        fail("There is no axis {} among {} dimensions.", axis, rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisSet axisSet(std::span<const int64_t> axes, int rank)
{
    AxisSet set(rank, false);
    for (const int64_t axis : axes)
        set[normalizeAxis(axis, rank)] = true;
    return set;
}

Dims axisRange(int64_t first, int64_t end)
{
    Dims axes;
    for (int64_t axis = first; axis < end; ++axis)
        axes.push_back(axis);
    return axes;
}

Dims subDims(const Dims &dims, int first, int end)
{
    if (first < 0 || first > end || end > rankOf(dims))
        fail("The shape {} has too few dimensions.", dims);
    return Dims(dims.begin() + first, dims.begin() + end);
}

Dims dimsFrom(const Dims &dims, int first)
{
    return subDims(dims, first, rankOf(dims));
}

Dims joinDims(Dims front, const Dims &back)
{
    for (const int64_t dim : back)
        front.push_back(dim);
    return front;
}

Dims withDim(Dims dims, int axis, int64_t dim)
{
    dims[normalizeAxis(axis, rankOf(dims))] = dim;
    return dims;
}

Dims withoutAxis(Dims dims, int axis)
{
    dims.erase(dims.begin() + normalizeAxis(axis, rankOf(dims)));
    return dims;
}

int64_t addDims(int64_t a, int64_t b)
{
    int64_t sum = unknownDim;
    if (a >= 0 && b >= 0 && __builtin_add_overflow(a, b, &sum))
        fail("A dimension of {} + {} is too large.", a, b);
    return sum;
}

int64_t multiplyDims(int64_t a, int64_t b)
{
    int64_t product = a == 0 || b == 0 ? 0 : unknownDim;
    if (a > 0 && b > 0 && __builtin_mul_overflow(a, b, &product))
        fail("A dimension of {} * {} is too large.", a, b);
    return product;
}

int64_t productOfDims(const Dims &dims)
{
    return std::accumulate(dims.begin(), dims.end(), int64_t{1}, multiplyDims);
}

int64_t divideDim(int64_t dim, int64_t divisor)
{
    if (divisor <= 0 || (dim >= 0 && dim % divisor != 0))
        fail("A dimension of {} cannot be divided evenly by {}.", dim, divisor);
    return dim < 0 ? unknownDim : dim / divisor;
}

int64_t sameDim(int64_t a, int64_t b)
{
    if (a >= 0 && b >= 0 && a != b)
        fail("Dimensions of {} and {} must be equal.", a, b);
    return std::max(a, b);
}

Dims sameDims(const Dims &a, const Dims &b)
{
    if (a == b)
        return a;
    const std::optional<Shape> both = meetShapes(a, b);
    if (!both)
        fail("The shapes {} and {} must be equal.", a, b);
    return both->dims();
}

void requireRank(const Dims &dims, int rank, const char *what)
{
    if (rankOf(dims) != rank)
        fail("{} must have rank {}, but has the shape {}.", what, rank, dims);
}

void requireRankAtLeast(const Dims &dims, int rank, const char *what)
{
    if (rankOf(dims) < rank)
        fail("{} must have at least rank {}, but has the shape {}.", what, rank, dims);
}

Dims broadcastDims(const Dims &a, const Dims &b)
{
    const Dims &shorter = a.size() < b.size() ? a : b;
    Dims dims = a.size() < b.size() ? b : a;
    int64_t *dim = dims.data() + (dims.size() - shorter.size());
    for (const int64_t other : shorter) {
        if (*dim == 1 || (*dim == unknownDim && other != 1))
            *dim = other;
        else if (other != 1 && other != unknownDim && other != *dim)
            fail("The shapes {} and {} cannot be broadcast together.", a, b);
        ++dim;
    }
    return dims;
}

Dims reshapedDims(const Dims &dims, Dims wanted)
{
    int64_t *open = nullptr;
    int64_t given = 1;
    for (int64_t &dim : wanted) {
        if (dim < -1 || (dim == -1 && open))
            fail("The new shape may hold one -1 and no other negative size, but it holds {}.", dim);
        if (dim == -1)
            open = &dim;
        else
            given = multiplyDims(given, dim);
    }
    int64_t size = productOfDims(dims);
    if (size == unknownDim)
        return wanted;
    if (open && given == 0 && size == 0) {
        // As in TensorFlow, the zeros on both sides cancel.
        if (std::ranges::count(dims, unknownDim) > 0)
            return wanted;
        size = given = 1;
        for (const int64_t dim : dims)
            size = multiplyDims(size, std::max<int64_t>(dim, 1));
        for (const int64_t dim : wanted)
            given = multiplyDims(given, std::max<int64_t>(dim, 1));
        *open = size / given;
    } else if (open && given > 0 && size % given == 0) {
        *open = size / given;
    } else if (open || given != size) {
        fail("A tensor of shape {}, with {} elements, cannot take the shape {}.", dims, size, wanted);
    }
    return wanted;
}

Dims unsqueezedDims(const Dims &dims, std::span<const int64_t> axes)
{
    const AxisSet added = axisSet(axes, static_cast<int>(dims.size() + axes.size()));
    if (std::ranges::count(added, true) != std::ssize(axes))
        fail("An axis is given twice.");
    Dims result;
    const int64_t *next = dims.data();
    for (const bool isNew : added)
        result.push_back(isNew ? 1 : *next++);
    return result;
}

Dims squeezedDims(const Dims &dims, std::span<const int64_t> axes)
{
    const AxisSet named = axisSet(axes, rankOf(dims));
    Dims result;
    for (int axis = 0; axis < rankOf(dims); ++axis) {
        if (named[axis] && dims[axis] != 1 && dims[axis] != unknownDim)
            fail("Axis {} of the shape {} cannot be squeezed, since its size is not 1.", axis, dims);
        if (axes.empty() && dims[axis] == unknownDim)
            fail("The rank that is left of the shape {} is not known.", dims);
        if (axes.empty() ? dims[axis] != 1 : !named[axis])
            result.push_back(dims[axis]);
    }
    return result;
}

Dims chunkSizes(int64_t dim, int64_t chunk, int64_t count)
{
    Dims sizes(count);
    for (int64_t &size : sizes) {
        size = std::min(chunk, dim);
        dim -= size;
    }
    return sizes;
}

AxisView::AxisView(const Dims &dims, int axis) : length(dims[axis])
{
    for (int i = 0; i < axis; ++i)
        outer *= dims[i];
    for (int i = axis + 1; i < rankOf(dims); ++i)
        inner *= dims[i];
}

} // namespace switchyard::math
