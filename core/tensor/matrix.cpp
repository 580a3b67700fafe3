#include "core/tensor/matrix.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/float_product.h"
#include "core/tensor/limits.h"
#include "core/tensor/parallel.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"

namespace switchyard::math {
namespace {

/// Integers and complex numbers are rare here, so they share one loop, through the binary ops.
void multiplyByRows(DType dtype, const char *a, const char *b, char *c, const ProductSizes &sizes)
{
    const BinaryRow multiply = binaryRow(Binary::Multiply, dtype);
    const BinaryRow add = binaryRow(Binary::Add, dtype);
    const auto width = static_cast<int64_t>(elementSize(dtype));
    Tensor scratch = Tensor::uninitialized(dtype, {sizes.columns});
    char *terms = mutableData(scratch);
    for (int64_t row = 0; row < sizes.rows; ++row, c += sizes.columns * width) {
        std::memset(c, 0, sizes.columns * width);
        for (int64_t k = 0; k < sizes.depth; ++k, a += width) {
            multiply(a, 0, b + k * (sizes.transposedB ? 1 : sizes.columns) * width, sizes.transposedB ? sizes.depth : 1,
                     terms, sizes.columns);
            add(c, 1, terms, 1, c, sizes.columns);
        }
    }
}

void multiplyInParallel(DType dtype, const char *a, const char *b, char *c, const ProductSizes &sizes)
{
    constexpr int64_t minRows = 64;
    if (dtype == DType::Float32 || sizes.rows < 2 * minRows) {
        multiplyMatrices(dtype, a, b, c, sizes);
        return;
    }
    const auto width = static_cast<int64_t>(elementSize(dtype));
    const double operations = static_cast<double>(sizes.rows * sizes.depth) * static_cast<double>(sizes.columns);
    const int64_t chunk = std::min<int64_t>(divideRoundingUp(sizes.rows, 2), 256);
    forEachChunk(sizes.rows, chunk, operations, [&](int64_t first, int64_t end) {
        multiplyMatrices(dtype, a + first * sizes.depth * width, b, c + first * sizes.columns * width,
                         {end - first, sizes.depth, sizes.columns, sizes.transposedB});
    });
}

Dims batchOf(const Dims &dims)
{
    return subDims(dims, 0, rankOf(dims) - 2);
}

Tensor multiplyBatches(const Tensor &a, const Tensor &b, bool transposeB, const Dims &dims)
{
    Tensor result = Tensor::uninitialized(a.dtype(), dims);
    if (result.size() == 0)
        return result;
    checkWork(productWork(a.dtype(), result.size(), a.dim(-1)));
    ProductSizes sizes = {a.dim(-2), a.dim(-1), result.dim(-1), transposeB};
    const char *left = factorData(a);
    const char *right = factorData(b);
    char *out = mutableData(result);
    if (b.size() == sizes.depth * sizes.columns) {
        sizes.rows = result.size() / sizes.columns;
        multiplyInParallel(a.dtype(), left, right, out, sizes);
        return result;
    }
    const auto width = static_cast<int64_t>(elementSize(a.dtype()));
    const int rank = result.rank() - 2;
    const int64_t resultBytes = sizes.rows * sizes.columns * width;
    const double operations = static_cast<double>(sizes.rows * sizes.columns) * static_cast<double>(sizes.depth + 1);
    const auto chunk = static_cast<int64_t>(1e6 / operations) + 1;
    for (RowWalk walk(batchOf(dims), broadcastStrides(batchOf(a.dims()), rank),
                      broadcastStrides(batchOf(b.dims()), rank));
         walk; walk.next(), out += walk.length * resultBytes) {
        forEachChunk(
            walk.length, chunk, operations * static_cast<double>(walk.length), [&](int64_t first, int64_t end) {
                for (int64_t i = first; i < end; ++i)
                    multiplyInParallel(
                        a.dtype(), left + (walk.offset[0] + i * walk.step[0]) * sizes.rows * sizes.depth * width,
                        right + (walk.offset[1] + i * walk.step[1]) * sizes.depth * sizes.columns * width,
                        out + i * resultBytes, sizes);
            });
    }
    return result;
}

} // namespace

Dims matMulDims(const Dims &a, const Dims &b, bool transposeA, bool transposeB)
{
    requireRankAtLeast(a, 2, "A factor");
    requireRankAtLeast(b, 2, "A factor");
    const int64_t depthA = a[a.size() - (transposeA ? 2 : 1)];
    const int64_t depthB = b[b.size() - (transposeB ? 1 : 2)];
    if (depthA != depthB && depthA != unknownDim && depthB != unknownDim)
        fail("Matrices of the shapes {} and {} cannot be multiplied: {} is not {}.", a, b, depthA, depthB);
    const int64_t rows = a[a.size() - (transposeA ? 1 : 2)];
    const int64_t columns = b[b.size() - (transposeB ? 2 : 1)];
    return joinDims(broadcastDims(batchOf(a), batchOf(b)), {rows, columns});
}

Tensor matMul(const Tensor &a, const Tensor &b, bool transposeA, bool transposeB)
{
    requireSameDType(a, b);
    if (computeDType(a.dtype()) != a.dtype())
        return cast(matMul(widened(a), widened(b), transposeA, transposeB), a.dtype());
    if (a.dtype() == DType::String)
        failUnsupported(a.dtype());
    const Dims dims = matMulDims(a.dims(), b.dims(), transposeA, transposeB);
    return multiplyBatches(transposeA ? moveAxis(a, -1, -2) : a, b, transposeB, dims);
}

double productWork(DType dtype, int64_t results, int64_t depth)
{
    return static_cast<double>(results) * static_cast<double>(depth) * (isFloat(dtype) ? 0.1 : 2);
}

const char *factorData(const Tensor &factor)
{
    return factor.dtype() == DType::Float32 ? factor.bytes().data() : dataOf(factor);
}

void multiplyMatrices(DType dtype, const void *a, const void *b, void *c, const ProductSizes &sizes)
{
    if (dtype == DType::Float32)
        multiplyFloats({.a = {a, sizes.depth},
                        .b = {b, sizes.transposedB ? sizes.depth : sizes.columns},
                        .c = static_cast<float *>(c),
                        .strideC = sizes.columns,
                        .rows = sizes.rows,
                        .depth = sizes.depth,
                        .columns = sizes.columns,
                        .transposedB = sizes.transposedB});
    else if (dtype == DType::Float64)
        multiplyDoubles(static_cast<const double *>(a), static_cast<const double *>(b), static_cast<double *>(c),
                        sizes);
    else
        multiplyByRows(dtype, static_cast<const char *>(a), static_cast<const char *>(b), static_cast<char *>(c),
                       sizes);
}

Tensor keepDiagonals(const Tensor &x, int64_t lowest, int64_t highest)
{
    requireRankAtLeast(x.dims(), 2, "The input");
    Tensor result = Tensor::zeros(x.dtype(), x.dims());
    const ElementCopier copier(result, x);
    const int64_t rows = x.dim(-2);
    const int64_t columns = x.dim(-1);
    for (int64_t start = 0, line = 0; start < x.size(); start += columns, ++line) {
        const int64_t row = line % rows;
        const int64_t first = std::clamp(lowest, -row, columns - row) + row;
        const int64_t end = std::clamp(highest, -row - 1, columns - row - 1) + row + 1;
        if (first < end)
            copier.copy(start + first, start + first, end - first);
    }
    return result;
}

} // namespace switchyard::math
