#pragma once

// The body of FloatKernels, included once by each file that compiles them. All of it has internal linkage, so that
// the linker cannot swap one set of instructions for another.

#include "core/tensor/float_kernels.h"
#include "core/tensor/tile_kernel.h"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

namespace switchyard::math {
namespace {

/// Takes the channels from `first` on, `width` at a time, while there are so many. Returns the first that is left.
template <int width>
int64_t sumTapsInBlocks(const float *pixels, const float *weights, const Tap *taps, const Tap *end, float *sums,
                        int64_t channels, int64_t first)
{
    using Block = Eigen::Array<float, width, 1>;
    for (; first + width <= channels; first += width) {
        Block sum = Block::Zero();
        for (const Tap *tap = taps; tap != end; ++tap)
            sum += Block::Map(pixels + tap->pixel * channels + first)
                   * Block::Map(weights + tap->index * channels + first);
        Block::Map(sums + first) = sum;
    }
    return first;
}

inline void sumTaps(const float *pixels, const float *weights, const Tap *taps, const Tap *end, float *sums,
                    int64_t channels)
{
    int64_t first = sumTapsInBlocks<32>(pixels, weights, taps, end, sums, channels, 0);
    first = sumTapsInBlocks<8>(pixels, weights, taps, end, sums, channels, first);
    sumTapsInBlocks<1>(pixels, weights, taps, end, sums, channels, first);
}

/// Sends every element down the vector path, so that a value does not depend on its place or on the alignment.
template <class Function>
void mapInBlocks(const void *in, void *out, int64_t count)
{
    using Block = Eigen::Array<float, 8, 1>;
    const auto *from = static_cast<const float *>(in);
    auto *to = static_cast<float *>(out);
    for (; count >= 8; count -= 8, from += 8, to += 8) {
        const Block block = Function()(Block(Eigen::Map<const Block>(from)));
        std::memcpy(to, block.data(), sizeof block);
    }
    if (count > 0) {
        std::array<float, 8> rest = {};
        std::memcpy(rest.data(), from, count * sizeof(float));
        mapInBlocks<Function>(rest.data(), rest.data(), 8);
        std::memcpy(to, rest.data(), count * sizeof(float));
    }
}

/// Eigen's exp stops short of zero, and a masked softmax needs it to get there.
struct Exp {
    template <class Block>
    Block operator()(const Block &x) const
    {
        Block result = x.exp();
        for (int i = 0; i < Block::SizeAtCompileTime; ++i)
            result[i] = x[i] < -87.3365F ? 0.0F : result[i];
        return result;
    }
};

struct Tanh {
    template <class Block>
    Block operator()(const Block &x) const
    {
        return x.tanh();
    }
};

struct Sigmoid {
    template <class Block>
    Block operator()(const Block &x) const
    {
        return (1.0F + (-x).exp()).inverse();
    }
};

/// Eigen's erf wavers around one, and GELU needs it to stay there.
struct Erf {
    template <class Block>
    Block operator()(const Block &x) const
    {
        Block result = x.erf().min(1.0F).max(-1.0F);
#pragma omp simd
        for (int i = 0; i < Block::SizeAtCompileTime; ++i)
            result[i] = x[i] > 3.92F ? 1.0F : x[i] < -3.92F ? -1.0F : result[i];
        return result;
    }
};

inline FloatKernels compiledFloatKernels()
{
    return {.multiply = multiplyInTiles,
            .sumTaps = sumTaps,
            .exp = mapInBlocks<Exp>,
            .tanh = mapInBlocks<Tanh>,
            .sigmoid = mapInBlocks<Sigmoid>,
            .erf = mapInBlocks<Erf>};
}

} // namespace
} // namespace switchyard::math
