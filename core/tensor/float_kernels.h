#pragma once

#include "core/tensor/float_tiles.h"
#include "core/tensor/tap.h"

#include <cstdint>
#include <vector>

namespace switchyard::math {

/// A product of row-major matrices: c[rows, columns] = a[rows, depth] b[depth, columns].
struct ProductSizes {
    int64_t rows = 0;
    int64_t depth = 0;
    int64_t columns = 0;
    /// If so, b is stored as [columns, depth].
    bool transposedB = false;
};

/// The loops on which networks spend their time. They are compiled once for each set of vector instructions.
struct FloatKernels {
    using Map = void (*)(const void *in, void *out, int64_t count);

    TileKernel multiply;
    /// For each channel, the sum over the taps of pixels[tap.pixel, channel] * weights[tap.index, channel].
    void (*sumTaps)(const float *pixels, const float *weights, const Tap *taps, const Tap *end, float *sums,
                    int64_t channels);
    Map exp;
    Map tanh;
    Map sigmoid;
    Map erf;
};

/// All that this processor can run, from the slowest to the fastest.
std::vector<FloatKernels> supportedFloatKernels();
/// The fastest of them.
const FloatKernels &floatKernels();

/// Only for x86-64 processors that have AVX2 and FMA.
FloatKernels avx2FloatKernels();

void multiplyDoubles(const double *a, const double *b, double *c, const ProductSizes &sizes);

} // namespace switchyard::math
