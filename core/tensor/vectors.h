#pragma once

// The widest vector of floats that the including file is compiled for. All of it has internal linkage, so that the
// linker cannot swap one set of instructions for another.

#include <cstdint>
#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace switchyard::math {
namespace {

// loadFirst() and storeFirst() touch only `count` floats, from 1 to `lanes`. The other lanes are read as zeros.

#if defined(__AVX512F__)

using Vector = __m512;

inline Vector multiplyAdd(Vector a, Vector b, Vector sum)
{
    return _mm512_fmadd_ps(a, b, sum);
}

inline Vector loadFirst(const void *from, int count)
{
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}

inline void storeFirst(float *to, Vector vector, int count)
{
    _mm512_mask_storeu_ps(to, (1U << count) - 1, vector);
}

#elif defined(__AVX2__) && defined(__FMA__)

using Vector = __m256;

inline Vector multiplyAdd(Vector a, Vector b, Vector sum)
{
    return _mm256_fmadd_ps(a, b, sum);
}

inline __m256i maskOfFirst(int count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

inline Vector loadFirst(const void *from, int count)
{
    return _mm256_maskload_ps(static_cast<const float *>(from), maskOfFirst(count));
}

inline void storeFirst(float *to, Vector vector, int count)
{
    _mm256_maskstore_ps(to, maskOfFirst(count), vector);
}

#else

using Vector [[gnu::vector_size(16)]] = float;

inline Vector multiplyAdd(Vector a, Vector b, Vector sum)
{
    return a * b + sum;
}

inline Vector loadFirst(const void *from, int count)
{
    const auto lane = [&](int index) {
        float value = 0;
        if (index < count)
            std::memcpy(&value, static_cast<const char *>(from) + index * sizeof value, sizeof value);
        return value;
    };
    return Vector{lane(0), lane(1), lane(2), lane(3)};
}

inline void storeFirst(float *to, Vector vector, int count)
{
    std::memcpy(to, &vector, count * sizeof(float));
}

#endif

inline constexpr int64_t lanes = sizeof(Vector) / sizeof(float);

inline Vector loadVector(const void *from)
{
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}

inline void storeVector(float *to, Vector vector)
{
    std::memcpy(to, &vector, sizeof vector);
}

/// One float, in every lane.
inline Vector loadRepeated(const void *from)
{
    float value = 0;
    std::memcpy(&value, from, sizeof value);
    return value - Vector{};
}

/// Adds the two halves until one float is left.
template <class Floats>
float sumOfLanes(Floats x)
{
    if constexpr (sizeof x == 16 * sizeof(float))
        return sumOfLanes(__builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7)
                          + __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15));
    else if constexpr (sizeof x == 8 * sizeof(float))
        return sumOfLanes(__builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7));
    else
        return (x[0] + x[2]) + (x[1] + x[3]);
}

} // namespace
} // namespace switchyard::math
