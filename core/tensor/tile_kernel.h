#pragma once

// The body of a TileKernel, included once by each file that compiles it, with internal linkage.
//
// A tile of c stays in registers for the whole depth. Each step loads a few vectors from one row of b, and adds them
// to every row of the tile, times that row's element of a:
//
//              b  [ v0 v1 v2 v3 ]
//     a [ a0 ]    [ +a0*v0 ... +a0*v3 ]
//       [ .. ]    [        ...        ]
//       [ a5 ]    [ +a5*v0 ... +a5*v3 ]
//
// If b is transposed, the vectors run along the depth instead, and their lanes are added up at the end. Either way,
// every element of c is summed in the same order, whichever tile it falls in.

#include "core/tensor/float_tiles.h"
#include "core/tensor/vectors.h"

namespace switchyard::math {
namespace {

/// Only AVX-512 has 32 registers; the rest count on 16.
inline constexpr bool hasManyRegisters = lanes == 16;

/// Takes one column of a and one row of b. Unless it is inlined, the sums leave the registers.
template <int rows, int vectors>
[[gnu::always_inline]] inline void addToTile(Vector (&sums)[rows][vectors], const UnalignedFloat *a, int64_t strideA,
                                             const UnalignedFloat *b, auto load)
{
    Vector right[vectors];
#pragma GCC unroll 8
    for (int j = 0; j < vectors; ++j)
        right[j] = load(b, j);
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
        const Vector left = loadRepeated(a + i * strideA);
#pragma GCC unroll 8
        for (int j = 0; j < vectors; ++j)
            sums[i][j] = multiplyAdd(left, right[j], sums[i][j]);
    }
}

/// Asks for the first cache lines of some rows, so that they come from memory while the tile is being computed.
template <int rows, int lines>
[[gnu::always_inline]] inline void prefetchRows(const auto *first, int64_t stride)
{
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 8
        for (int line = 0; line < lines; ++line)
            __builtin_prefetch(first + row * stride + line * floatsPerCacheLine, 0, 2);
    }
}

/// If the tile is `ragged`, its last vector has only `lastLanes` columns.
template <int rows, int vectors, bool ragged>
void multiplyTile(const FloatProduct &product, int64_t row, int64_t column, int lastLanes)
{
    const auto load = [lastLanes](const auto *from, int vector) {
        from += vector * lanes;
        return ragged && vector == vectors - 1 ? loadFirst(from, lastLanes) : loadVector(from);
    };
    const int64_t strideA = product.a.stride;
    const int64_t strideB = product.b.stride;
    const UnalignedFloat *a = product.a.data + row * strideA;
    const UnalignedFloat *b = product.b.data + column;
    Vector sums[rows][vectors] = {};
    int64_t k = 0;
    if constexpr (rows == tileRows) {
        prefetchRows<rows, vectors * lanes / floatsPerCacheLine>(product.c + row * product.strideC + column,
                                                                 product.strideC);
        const bool readsAhead = column == 0 && row + 2 * rows <= product.rows;
        for (; k + floatsPerCacheLine <= product.depth; k += floatsPerCacheLine) {
            if (readsAhead)
                prefetchRows<rows, 1>(a + rows * strideA + k, strideA);
#pragma GCC unroll 4
            for (int step = 0; step < floatsPerCacheLine; ++step)
                addToTile(sums, a + k + step, strideA, b + (k + step) * strideB, load);
        }
    }
    for (; k < product.depth; ++k)
        addToTile(sums, a + k, strideA, b + k * strideB, load);
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
        float *c = product.c + (row + i) * product.strideC + column;
        const Vector bias = product.biases ? loadRepeated(product.biases + row + i) : Vector{};
        const bool accumulates = product.accumulates;
#pragma GCC unroll 8
        for (int j = 0; j < vectors; ++j) {
            const Vector total = sums[i][j] + (accumulates ? load(c, j) : bias);
            if (ragged && j == vectors - 1)
                storeFirst(c + j * lanes, total, lastLanes);
            else
                storeVector(c + j * lanes, total);
        }
    }
}

/// Takes the columns from `column` on, which fill no more than so many vectors.
template <int rows, int vectors>
void multiplyLastTile(const FloatProduct &product, int64_t row, int64_t column)
{
    const int64_t lastLanes = product.columns - column - (vectors - 1) * lanes;
    if (lastLanes == lanes)
        multiplyTile<rows, vectors, false>(product, row, column, lanes);
    else if (lastLanes > 0)
        multiplyTile<rows, vectors, true>(product, row, column, static_cast<int>(lastLanes));
    else if constexpr (vectors > 1)
        multiplyLastTile<rows, vectors - 1>(product, row, column);
}

template <int rows>
void multiplyRows(const FloatProduct &product, int64_t row)
{
    constexpr int vectors = hasManyRegisters || rows <= 2 ? 4 : 2;
    int64_t column = 0;
    for (; column + vectors * lanes <= product.columns; column += vectors * lanes)
        multiplyTile<rows, vectors, false>(product, row, column, lanes);
    multiplyLastTile<rows, vectors>(product, row, column);
}

/// Takes the first `count` floats of each row of both matrices. Unless it is inlined, the sums leave the registers.
template <int rows, int columns>
[[gnu::always_inline]] inline void addAlongDepth(Vector (&sums)[rows][columns], const UnalignedFloat *a,
                                                 int64_t strideA, const UnalignedFloat *b, int64_t strideB, int count)
{
    const auto load = [count](const void *from) { return count == lanes ? loadVector(from) : loadFirst(from, count); };
#pragma GCC unroll 8
    for (int j = 0; j < columns; ++j) {
        const Vector right = load(b + j * strideB);
#pragma GCC unroll 8
        for (int i = 0; i < rows; ++i)
            sums[i][j] = multiplyAdd(load(a + i * strideA), right, sums[i][j]);
    }
}

template <int rows, int columns>
void multiplyTransposedTile(const FloatProduct &product, int64_t row, int64_t column)
{
    const int64_t strideA = product.a.stride;
    const int64_t strideB = product.b.stride;
    const UnalignedFloat *a = product.a.data + row * strideA;
    const UnalignedFloat *b = product.b.data + column * strideB;
    Vector sums[rows][columns] = {};
    int64_t k = 0;
    for (; k + lanes <= product.depth; k += lanes)
        addAlongDepth(sums, a + k, strideA, b + k, strideB, lanes);
    if (const auto rest = static_cast<int>(product.depth % lanes); rest > 0)
        addAlongDepth(sums, a + k, strideA, b + k, strideB, rest);
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
        float *c = product.c + (row + i) * product.strideC + column;
        const float bias = product.biases ? product.biases[row + i] : 0;
#pragma GCC unroll 8
        for (int j = 0; j < columns; ++j)
            c[j] = sumOfLanes(sums[i][j]) + (product.accumulates ? c[j] : bias);
    }
}

template <int columns>
void multiplyTransposedColumns(const FloatProduct &product, int64_t column)
{
    constexpr int rows = hasManyRegisters || columns == 1 ? 4 : 2;
    int64_t row = 0;
    for (; row + rows <= product.rows; row += rows)
        multiplyTransposedTile<rows, columns>(product, row, column);
    for (; row < product.rows; ++row)
        multiplyTransposedTile<1, columns>(product, row, column);
}

inline void multiplyInTiles(const FloatProduct &product)
{
    if (product.transposedB) {
        int64_t column = 0;
        for (; column + 4 <= product.columns; column += 4)
            multiplyTransposedColumns<4>(product, column);
        for (; column < product.columns; ++column)
            multiplyTransposedColumns<1>(product, column);
        return;
    }
    int64_t row = 0;
    for (; row + tileRows <= product.rows; row += tileRows)
        multiplyRows<tileRows>(product, row);
    for (; row + 4 <= product.rows; row += 4)
        multiplyRows<4>(product, row);
    for (; row + 2 <= product.rows; row += 2)
        multiplyRows<2>(product, row);
    if (row < product.rows)
        multiplyRows<1>(product, row);
}

} // namespace
} // namespace switchyard::math
