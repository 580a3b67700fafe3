#include "core/tensor/shape.h"

#include "core/support/error.h"
#include "core/tensor/limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace switchyard {

int64_t elementCount(const Dims &dims)
{
    // Kernels may split each axis in two.
    if (std::ssize(dims) > 2 * int64_t{highestRank})
        throw Error(fmt::format("A tensor cannot have {} dimensions.", dims.size()));
    // Zeros are left out of the overflow test, so that any product of some of the dimensions is safe too.
    int64_t nonZeroProduct = 1;
    bool empty = false;
    for (const int64_t dim : dims) {
        if (dim < 0)
            throw Error(fmt::format("A tensor cannot have a dimension of {}.", dim));
        if (dim == 0)
            empty = true;
        else if (__builtin_mul_overflow(nonZeroProduct, dim, &nonZeroProduct))
            throw Error(fmt::format("The shape {} holds more elements than can be counted.", toString(dims)));
    }
    return empty ? 0 : nonZeroProduct;
}

std::string toString(const Dims &dims)
{
    std::string text = "[";
    for (const int64_t dim : dims) {
        if (text.size() > 1)
            text += ',';
        text += dim == unknownDim ? "?" : std::to_string(dim);
    }
    return text + "]";
}

Shape::Shape(Dims dims) : m_dims(std::move(dims)), m_hasRank(true)
{
    for (int64_t &dim : m_dims)
        dim = std::max(dim, unknownDim);
}

int64_t Shape::dim(int axis) const
{
    if (!m_hasRank)
        return unknownDim;
    if (axis < -rank() || axis >= rank())
        throw Error(fmt::format("The shape {} has no axis {}.", toString(m_dims), axis));
    return m_dims[axis < 0 ? axis + rank() : axis];
}

bool Shape::isFullyKnown() const
{
    return m_hasRank && std::ranges::find(m_dims, unknownDim) == m_dims.end();
}

bool Shape::admits(const Dims &dims) const
{
    return !m_hasRank || std::ranges::equal(m_dims, dims, [](int64_t own, int64_t other) {
        return own == unknownDim || own == other;
    });
}

Shape joinShapes(const Shape &a, const Shape &b)
{
    if (!a.hasRank() || a.rank() != b.rank())
        return {};
    Dims dims = a.dims();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] != b.dims()[axis])
            dims[axis] = unknownDim;
    }
    return dims;
}

std::optional<Shape> meetShapes(const Shape &a, const Shape &b)
{
    if (!a.hasRank() || !b.hasRank())
        return a.hasRank() ? a : b;
    if (a.rank() != b.rank())
        return std::nullopt;
    Dims dims = a.dims();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const int64_t other = b.dims()[axis];
        if (dims[axis] == unknownDim)
            dims[axis] = other;
        else if (other != unknownDim && other != dims[axis])
            return std::nullopt;
    }
    return Shape(std::move(dims));
}

std::string toString(const Shape &shape)
{
    return shape.hasRank() ? toString(shape.dims()) : "[*]";
}

} // namespace switchyard
