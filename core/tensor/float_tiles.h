#pragma once

#include <cstdint>

namespace switchyard::math {

inline constexpr int64_t floatsPerCacheLine = 16;

/// A float at any address, as weights lie in a file. It is read with memcpy.
struct UnalignedFloat {
    char bytes[sizeof(float)];
};

/// A row-major matrix, or a block of one.
struct FloatMatrix {
    FloatMatrix(const void *start, int64_t rowStride)
        : data(static_cast<const UnalignedFloat *>(start)), stride(rowStride)
    {
    }
    /// The block that starts at an element.
    FloatMatrix from(int64_t row, int64_t column) const { return {data + row * stride + column, stride}; }

    const UnalignedFloat *data;
    int64_t stride;
};

/// c[rows, columns] = a[rows, depth] b[depth, columns] + biases[rows]
struct FloatProduct {
    FloatMatrix a;
    FloatMatrix b;
    float *c = nullptr;
    int64_t strideC = 0;
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t columns = 0;
    /// If so, b is stored as [columns, depth].
    bool transposedB = false;
    /// May be null.
    const float *biases = nullptr;
    /// If so, the product is added to what c holds, in place of the biases.
    bool accumulates = false;
};

/// Computes a product where its factors lie, in tiles that fit the registers. It takes no care of the caches.
using TileKernel = void (*)(const FloatProduct &);

/// The height of the tiles that take the most of a large product.
inline constexpr int tileRows = 6;

/// Only for x86-64 processors that have AVX-512.
TileKernel avx512TileKernel();

} // namespace switchyard::math
