#include "core/tensor/pooling.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/limits.h"
#include "core/tensor/parallel.h"
#include "core/tensor/rearrange.h"

#include <utility>

namespace switchyard::math {
namespace {

enum class Direction { ToOutput, ToInput };

/// Combines the pixels at the two ends of every tap. The result starts as `initial`, and is left widened.
Tensor combineOverTaps(Binary op, const Tensor &given, const Window &window, const Tensor &initial, Direction direction)
{
    const bool forward = direction == Direction::ToOutput;
    const Dims inputDims = window.inputDims(given.dim(0), given.dim(-1));
    const Dims outputDims = window.outputDims(given.dim(0), given.dim(-1));
    sameDims(given.dims(), forward ? inputDims : outputDims);
    const Tensor x = widened(given);
    Tensor result = fill(forward ? outputDims : inputDims, widened(initial));
    const BinaryRow combine = binaryRow(op, x.dtype());
    const int64_t channels = x.dim(-1);
    const int64_t pixelBytes = channels * static_cast<int64_t>(elementSize(x.dtype()));
    const int64_t pixels = channels == 0 ? 0 : elementCount(outputDims) / channels;
    checkWork(window.work(pixels, channels));
    const char *in = dataOf(x);
    char *out = mutableData(result);
    const auto combinePixels = [&](int64_t first, int64_t end) {
        TapFinder finder(window);
        for (int64_t pixel = first; pixel < end; ++pixel) {
            for (const Tap &tap : finder.at(pixel)) {
                char *total = out + (forward ? pixel : tap.pixel) * pixelBytes;
                combine(total, 1, in + (forward ? tap.pixel : pixel) * pixelBytes, 1, total, channels);
            }
        }
    };
    // Backwards, the windows of two threads would write to the same pixels.
    if (forward && pixels > 0)
        forEachRun(pixels, channels, combinePixels);
    else
        combinePixels(0, pixels);
    return result;
}

Tensor sumOverTaps(const Tensor &x, const Window &window, Direction direction)
{
    return combineOverTaps(Binary::Add, x, window, scalarOf(x.dtype(), 0), direction);
}

/// [1, output..., 1]
Tensor tapCounts(Window window, DType dtype, bool countPadding)
{
    for (WindowAxis &axis : window.axes) {
        if (countPadding)
            axis.input += std::exchange(axis.before, 0) + std::exchange(axis.after, 0);
    }
    return sumOverTaps(fill(window.inputDims(1, 1), scalarOf(computeDType(dtype), 1)), window, Direction::ToOutput);
}

} // namespace

Tensor maxPool(const Tensor &x, const Window &window)
{
    return cast(combineOverTaps(Binary::Maximum, x, window, lowestOf(x.dtype(), true), Direction::ToOutput), x.dtype());
}

Tensor sumPool(const Tensor &x, const Window &window)
{
    return cast(sumOverTaps(x, window, Direction::ToOutput), x.dtype());
}

Tensor averagePool(const Tensor &x, const Window &window, bool countPadding)
{
    return cast(sumOverTaps(x, window, Direction::ToOutput) / tapCounts(window, x.dtype(), countPadding), x.dtype());
}

Tensor maxPoolSources(const Tensor &x, const Window &window)
{
    sameDims(x.dims(), window.inputDims(unknownDim, unknownDim));
    const int64_t channels = x.dim(-1);
    const Tensor doubles = cast(x, DType::Float64);
    const std::span<const double> values = doubles.values<double>();
    Tensor result = fill(window.outputDims(x.dim(0), channels), Tensor::scalar<int64_t>(-1));
    checkWork(window.work(result.size(), 1));
    int64_t *sources = result.mutableValues<int64_t>().data();
    TapFinder finder(window);
    for (int64_t pixel = 0; pixel * channels < result.size(); ++pixel, sources += channels) {
        for (const Tap &tap : finder.at(pixel)) {
            for (int64_t channel = 0, place = tap.pixel * channels; channel < channels; ++channel, ++place) {
                if (sources[channel] < 0 || values[place] > values[sources[channel]])
                    sources[channel] = place;
            }
        }
    }
    return result;
}

Tensor averagePoolGradient(const Tensor &outputGradient, const Window &window)
{
    sameDims(outputGradient.dims(), window.outputDims(unknownDim, unknownDim));
    const Tensor shares = widened(outputGradient) / tapCounts(window, outputGradient.dtype(), false);
    return cast(sumOverTaps(shares, window, Direction::ToInput), outputGradient.dtype());
}

Tensor normalizeLocalResponse(const Tensor &x, int64_t axis, const LocalResponse &response)
{
    const AxisView view(x.dims(), normalizeAxis(axis, x.rank()));
    WindowAxis along = {.input = view.length,
                        .size = addDims(addDims(response.before, response.after), 1),
                        .before = response.before,
                        .after = response.after};
    along.place(Padding::Explicit);
    const Tensor wide = widened(x).reshaped({view.outer, view.length, view.inner});
    const Tensor sums = sumPool(wide * wide, {{along}});
    const Tensor factors = apply(Binary::Power, sums * response.alpha + response.bias, -response.beta);
    return cast(wide * factors, x.dtype()).reshaped(x.dims());
}

} // namespace switchyard::math
