#include "core/tensor/float_product.h"

#include "core/tensor/axes.h"
#include "core/tensor/float_kernels.h"
#include "core/tensor/parallel.h"
#include "core/tensor/transpose_words.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

namespace switchyard::math {
namespace {

/// So few columns would leave most of a vector empty, so their vectors run along the depth.
constexpr int64_t fewColumns = 4;
constexpr int64_t leastDepthForVectors = 32;
/// A narrow block has room to be so deep, and longer runs of a come from memory faster.
constexpr int64_t deepestBlock = 1024;

/// A copy of a block of b. It is aligned and stays in the second-level cache, so it is quick to read many times.
struct alignas(floatsPerCacheLine * sizeof(float)) PackedBlock {
    float values[packedSide * packedSide];
};

/// The largest block to take at once, and whether to copy its part of b first.
struct Blocking {
    int64_t depth;
    int64_t columns;
    bool packs = false;
    bool splitsLastColumns = false;
};

bool isPacked(const FloatProduct &product)
{
    return !product.transposedB && product.b.stride <= packedSide && product.b.stride % floatsPerCacheLine == 0
           && reinterpret_cast<uintptr_t>(product.b.data) % alignof(PackedBlock) == 0;
}

Blocking blockingOf(const FloatProduct &product, ColumnSums sums)
{
    constexpr int64_t fewRows = 8;
    constexpr int64_t fitsFirstCache = 4096;
    if (product.transposedB && (product.rows <= fewRows || product.columns <= fewColumns))
        return {.depth = 4096, .columns = 256};
    if (!product.transposedB && product.depth * product.columns <= fitsFirstCache)
        return {.depth = packedSide, .columns = fitsFirstCache};
    // Memory is the limit here, and the processor reads ahead along only so many rows at once.
    if (product.rows <= fewRows)
        return {.depth = 16, .columns = 512};
    const int64_t depth = product.columns <= packedSide * packedSide / deepestBlock ? deepestBlock : packedSide;
    return {.depth = depth,
            .columns = packedSide,
            .packs = !isPacked(product),
            .splitsLastColumns = sums == ColumnSums::InAnyOrder};
}

FloatMatrix partOfB(const FloatProduct &product, int64_t depth, int64_t column)
{
    return product.transposedB ? product.b.from(column, depth) : product.b.from(depth, column);
}

void packB(FloatProduct &block)
{
    thread_local const auto packed = std::make_unique_for_overwrite<PackedBlock>();
    const int64_t stride = packedStride(block.columns);
    if (block.transposedB) {
        transposeWords(packed->values, stride, block.b.data, block.b.stride, block.columns, block.depth);
    } else {
        constexpr int64_t rowsAhead = 12;
        for (int64_t k = 0; k < block.depth; ++k) {
            // The rows are too short for the processor to see by itself what comes next.
            const UnalignedFloat *ahead = block.b.from(std::min(k + rowsAhead, block.depth - 1), 0).data;
            for (int64_t column = 0; column < block.columns; column += floatsPerCacheLine)
                __builtin_prefetch(ahead + column, 0, 2);
            std::memcpy(packed->values + k * stride, block.b.from(k, 0).data, block.columns * sizeof(float));
        }
    }
    block.b = {packed->values, stride};
    block.transposedB = false;
}

/// The product for the columns from `first` on, which are copied to `space` as rows.
FloatProduct withColumnsTransposed(FloatProduct product, int64_t first, float *space)
{
    product.columns -= first;
    transposeWords(space, product.depth, product.b.from(0, first).data, product.b.stride, product.depth,
                   product.columns);
    product.b = {space, product.depth};
    product.transposedB = true;
    product.c += first;
    return product;
}

/// An image of 7 x 7 pixels fills three of the widest vectors, and would spend a fourth on one pixel.
void multiplySplittingLastColumns(const FloatProduct &block)
{
    const TileKernel multiply = floatKernels().multiply;
    const int64_t last = block.columns % floatsPerCacheLine;
    if (last == 0 || last > fewColumns || block.depth < leastDepthForVectors) {
        multiply(block);
        return;
    }
    alignas(PackedBlock) float space[fewColumns * deepestBlock];
    FloatProduct whole = block;
    whole.columns -= last;
    multiply(whole);
    multiply(withColumnsTransposed(block, whole.columns, space));
}

/// Adds up the depth a block at a time, which also keeps the rounding errors of a long sum small.
void multiplyAlongDepth(const FloatProduct &product, const Blocking &blocking)
{
    const TileKernel multiply = blocking.splitsLastColumns ? multiplySplittingLastColumns : floatKernels().multiply;
    int64_t first = 0;
    do {
        FloatProduct block = product;
        block.a = product.a.from(0, first);
        block.b = partOfB(product, first, 0);
        block.depth = std::min(blocking.depth, product.depth - first);
        block.accumulates = product.accumulates || first > 0;
        if (blocking.packs)
            packB(block);
        multiply(block);
        first += blocking.depth;
    } while (first < product.depth);
}

/// Each block of rows packs b again, so they are short only if the columns give the threads too little to share.
int64_t maxRowsOfBlock(const FloatProduct &product, const Blocking &blocking, double operations)
{
    if (product.columns > 2 * blocking.columns)
        return 96 * tileRows;
    const bool wouldBeOneBlock = product.columns <= blocking.columns && product.rows <= 32 * tileRows;
    return wouldBeOneBlock && operations >= 2 * operationsPerThread ? 16 * tileRows : 32 * tileRows;
}

void multiplyInBlocks(const FloatProduct &product, ColumnSums sums)
{
    // Reading an element of b from memory takes as long as multiplying it by so many rows.
    constexpr int64_t rowsPerRead = 32;
    const double operations =
        static_cast<double>(std::max(product.rows, rowsPerRead)) * static_cast<double>(product.depth * product.columns);
    const Blocking blocking = blockingOf(product, sums);
    const int64_t maxRows = maxRowsOfBlock(product, blocking, operations);
    if (product.rows <= maxRows && product.columns <= blocking.columns) {
        multiplyAlongDepth(product, blocking);
        return;
    }
    const int64_t rows = evenChunk(product.rows, maxRows, tileRows);
    const int64_t columns = evenChunk(product.columns, blocking.columns, floatsPerCacheLine);
    const int64_t across = divideRoundingUp(product.columns, columns);
    forEachChunk(divideRoundingUp(product.rows, rows) * across, 1, operations, [&](int64_t index, int64_t) {
        const int64_t row = index / across * rows;
        const int64_t column = index % across * columns;
        FloatProduct block = product;
        block.a = product.a.from(row, 0);
        block.b = partOfB(product, 0, column);
        block.c += row * product.strideC + column;
        block.rows = std::min(rows, product.rows - row);
        block.columns = std::min(columns, product.columns - column);
        block.biases = product.biases ? product.biases + row : nullptr;
        multiplyAlongDepth(block, blocking);
    });
}

} // namespace

int64_t packedStride(int64_t columns)
{
    return divideRoundingUp(columns, floatsPerCacheLine) * floatsPerCacheLine;
}

void multiplyFloats(const FloatProduct &product, ColumnSums sums)
{
    if (product.rows == 0 || product.columns == 0)
        return;
    if (product.transposedB || product.columns > fewColumns || product.depth < leastDepthForVectors) {
        multiplyInBlocks(product, sums);
        return;
    }
    std::vector<float> space(product.columns * product.depth);
    multiplyInBlocks(withColumnsTransposed(product, 0, space.data()), sums);
}

} // namespace switchyard::math
