#include "core/ops/random_draws.h"

#include "core/ops/run_context.h"
#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/reduce.h"

#include <cmath>
#include <numbers>

namespace switchyard {
namespace {

template <class T>
T nextUniform(RandomBits &bits)
{
    if constexpr (std::is_same_v<T, float>)
        return bits.nextFloat();
    else
        return bits.nextDouble();
}

/// The Box-Muller transform.
template <class T>
std::array<T, 2> nextNormals(RandomBits &bits)
{
    const T radius = std::sqrt(T(-2) * std::log(std::max(nextUniform<T>(bits), T(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * nextUniform<T>(bits));
    return {std::sin(angle) * radius, std::cos(angle) * radius};
}

/// Fills `values`, dropping any that lie `bound` or more from zero.
template <class T>
void fillNormal(std::span<T> values, RandomBits bits, T bound)
{
    for (size_t filled = 0; filled < values.size();) {
        for (const T value : nextNormals<T>(bits)) {
            if (filled < values.size() && std::abs(value) < bound)
                values[filled++] = value;
        }
    }
}

template <class T>
Tensor drawReal(Distribution distribution, const Dims &dims, RandomBits bits, int fractionBits)
{
    Tensor tensor = Tensor::uninitialized(dtypeOf<T>, dims);
    const std::span<T> values = tensor.mutableValues<T>();
    if (distribution == Distribution::Normal) {
        fillNormal<T>(values, bits, INFINITY);
    } else if (distribution == Distribution::TruncatedNormal) {
        // TensorFlow sets 256 words aside for each value, and draws them in groups of one block's size.
        constexpr size_t group = 16 / sizeof(T);
        for (size_t first = 0; first < values.size(); first += group)
            fillNormal<T>(values.subspan(first, std::min(group, values.size() - first)), bits.skipping(first * 64), 2);
    } else {
        for (T &value : values)
            value =
                fractionBits ? std::ldexp(T(bits.next() % (1U << fractionBits)), -fractionBits) : nextUniform<T>(bits);
    }
    return tensor;
}

} // namespace

Tensor drawFloats(Distribution distribution, DType dtype, const Dims &dims, RandomBits bits)
{
    if (!isFloat(dtype))
        math::failUnsupported(dtype);
    if (dtype == DType::Float64)
        return drawReal<double>(distribution, dims, bits, 0);
    const int fractionBits = dtype == DType::Float16 ? 10 : dtype == DType::BFloat16 ? 7 : 0;
    return math::cast(drawReal<float>(distribution, dims, bits, fractionBits), dtype);
}

/// With a `range` of 0, any integer of the dtype.
RandomBits bitsOfRun(const KernelCall &call)
{
    return RandomBits(call.context().randomKey(call.node()));
}

Tensor drawClasses(const Tensor &logits, int64_t count, DType dtype, RandomBits bits)
{
    math::requireRank(logits.dims(), 2, "The logits");
    if (logits.dim(1) == 0)
        throw Error("There must be at least one class.");
    const Tensor sums =
        math::accumulate(math::Binary::Add, math::softmax(math::cast(logits, DType::Float64), 1), 1, false, false);
    Tensor classes = Tensor::uninitialized(DType::Int64, {logits.dim(0), count});
    for (int64_t index = 0; index < classes.size(); ++index) {
        const auto row = sums.values<double>().subspan(index / count * logits.dim(1), logits.dim(1));
        const auto chosen = std::upper_bound(row.begin(), row.end() - 1, bits.nextDouble() * row.back());
        classes.mutableValues<int64_t>()[index] = chosen - row.begin();
    }
    return math::cast(classes, dtype);
}

Op randomOp(bool stateful, std::function<void(InferCall &)> infer, std::function<void(KernelCall &)> evaluate)
{
    return {.category = Category::Random,
            .stateful = stateful,
            .infer = std::move(infer),
            .evaluate = std::move(evaluate),
            .isRandom = true,
            .isSizedByValues = true};
}

} // namespace switchyard
