#include "core/tensor/convolution.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/elementwise.h"
#include "core/tensor/limits.h"
#include "core/tensor/matrix.h"
#include "core/tensor/parallel.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/strided.h"

namespace switchyard::math {
namespace {

void requireInput(const Tensor &x, const Window &window)
{
    sameDims(x.dims(), window.inputDims(unknownDim, unknownDim));
}

/// A row of all that the window sees, for each output pixel from `first` up to `end`.
Tensor patchRows(const Tensor &x, const Window &window, int64_t first, int64_t end)
{
    const int64_t channels = x.dim(-1);
    const int64_t depth = multiplyDims(window.tapCount(), channels);
    Tensor rows = Tensor::zeros(x.dtype(), {end - first, depth});
    const ElementCopier copier(rows, x);
    TapFinder finder(window);
    for (int64_t pixel = first, row = 0; row < rows.size(); ++pixel, row += depth) {
        for (const Tap &tap : finder.at(pixel))
            copier.copy(row + tap.index * channels, tap.pixel * channels, channels);
    }
    return rows;
}

/// Patches are made a run of pixels at a time, so that they stay in the cache.
int64_t pixelsPerChunk(int64_t pixels, int64_t depth)
{
    return evenChunk(pixels, std::clamp<int64_t>((1 << 17) / std::max<int64_t>(depth, 1), 192, 2048), 1);
}

/// `matrix` is [taps * channels, outputs].
Tensor convolveOneGroup(const Tensor &x, const Tensor &matrix, const Window &window)
{
    const int64_t depth = matrix.dim(0);
    const int64_t outputs = matrix.dim(1);
    if (window.isPointwise())
        return matMul(x, matrix);
    Tensor result = Tensor::uninitialized(x.dtype(), window.outputDims(x.dim(0), outputs));
    if (result.size() == 0)
        return result;
    const int64_t pixels = result.size() / outputs;
    checkWork(window.work(pixels, x.dim(-1)) + productWork(x.dtype(), result.size(), depth));
    const int64_t rowBytes = outputs * static_cast<int64_t>(elementSize(x.dtype()));
    const double operations = static_cast<double>(result.size()) * static_cast<double>(depth);
    forEachChunk(pixels, pixelsPerChunk(pixels, depth), operations, [&](int64_t first, int64_t end) {
        const Tensor rows = patchRows(x, window, first, end);
        multiplyMatrices(x.dtype(), rows.data(), factorData(matrix), mutableData(result) + first * rowBytes,
                         {end - first, depth, outputs});
    });
    return result;
}

/// For floats, where each output channel reads one input channel.
Tensor convolveDepthwise(const Tensor &given, const Tensor &filter, const Window &window)
{
    const int64_t channels = filter.dim(-1);
    const Tensor x = broadcastTo(given.reshaped({given.size(), 1}), {given.size(), channels / given.dim(-1)});
    Tensor result = Tensor::uninitialized(DType::Float32, window.outputDims(given.dim(0), channels));
    if (result.size() == 0)
        return result;
    checkWork(window.work(result.size() / channels, channels));
    const float *in = x.values<float>().data();
    const float *weights = filter.values<float>().data();
    float *out = result.mutableValues<float>().data();
    const auto sumTaps = floatKernels().sumTaps;
    // Each multiplication here takes several times as long as one within a product of matrices.
    const double operations = 6.0 * static_cast<double>(result.size()) * static_cast<double>(window.tapCount());
    forEachChunk(result.size() / channels, 64, operations, [&](int64_t first, int64_t end) {
        TapFinder finder(window);
        for (int64_t pixel = first; pixel < end; ++pixel) {
            const std::span<const Tap> taps = finder.at(pixel);
            sumTaps(in, weights, taps.data(), taps.data() + taps.size(), out + pixel * channels, channels);
        }
    });
    return result;
}

/// Splits the last axes of both into groups, and joins the last axes of the results.
Tensor forEachGroup(const Tensor &a, const Tensor &b, int64_t groups,
                    const std::function<Tensor(const Tensor &, const Tensor &)> &work)
{
    requireSameDType(a, b);
    if (!isFloat(a.dtype()) && !isInteger(a.dtype()))
        failUnsupported(a.dtype());
    const int64_t widthA = divideDim(a.dim(-1), groups);
    const int64_t widthB = divideDim(b.dim(-1), groups);
    AllocationLimit::check(groups, sizeof(Tensor));
    Tensors results;
    for (int64_t group = 0; group < groups; ++group)
        results.push_back(
            work(widened(sliceAxis(a, -1, group * widthA, widthA)), widened(sliceAxis(b, -1, group * widthB, widthB))));
    return cast(concat(results, -1), a.dtype());
}

void requireFilter(const Tensor &filter, const Window &window)
{
    sameDims(filter.dims(), joinDims(window.each(&WindowAxis::size), {unknownDim, unknownDim}));
}

Tensor transposeOneGroup(const Tensor &y, const Tensor &filter, const Window &window)
{
    const int64_t channels = filter.dim(-2);
    const int64_t outputs = filter.dim(-1);
    Tensor result = Tensor::zeros(y.dtype(), window.inputDims(y.dim(0), channels));
    if (result.size() == 0 || y.size() == 0)
        return result;
    const int64_t pixels = y.size() / outputs;
    const int64_t depth = filter.size() / outputs;
    checkWork(window.work(pixels, channels) + productWork(y.dtype(), y.size(), depth));
    const int64_t chunk = pixelsPerChunk(pixels, depth);
    const auto width = static_cast<int64_t>(elementSize(y.dtype()));
    const BinaryRow add = binaryRow(Binary::Add, y.dtype());
    Tensor rows = Tensor::uninitialized(y.dtype(), {chunk, depth});
    char *patches = mutableData(rows);
    char *out = mutableData(result);
    TapFinder finder(window);
    for (int64_t first = 0; first < pixels; first += chunk) {
        const int64_t count = std::min(chunk, pixels - first);
        multiplyMatrices(y.dtype(), dataOf(y) + first * outputs * width, factorData(filter), patches,
                         {count, outputs, depth, true});
        for (int64_t row = 0; row < count; ++row) {
            for (const Tap &tap : finder.at(first + row)) {
                char *sum = out + tap.pixel * channels * width;
                add(sum, 1, patches + (row * depth + tap.index * channels) * width, 1, sum, channels);
            }
        }
    }
    return result;
}

} // namespace

int64_t groupCount(int64_t channels, int64_t perGroup, int64_t outputs)
{
    if (channels < 1 || perGroup < 1 || channels % perGroup != 0 || outputs % (channels / perGroup) != 0)
        fail("A filter from {} channels to {} does not suit an input of {} channels.", perGroup, outputs, channels);
    return channels / perGroup;
}

Tensor convolve(const Tensor &x, const Tensor &filter, const Window &window)
{
    requireInput(x, window);
    requireFilter(filter, window);
    const int64_t groups = groupCount(x.dim(-1), filter.dim(-2), filter.dim(-1));
    if (groups > 1 && filter.dim(-2) == 1 && computeDType(x.dtype()) == DType::Float32)
        return cast(convolveDepthwise(widened(x), widened(filter), window), x.dtype());
    return forEachGroup(x, filter, groups, [&window](const Tensor &part, const Tensor &weights) {
        const Tensor matrix = weights.reshaped({productOfDims(withoutAxis(weights.dims(), -1)), weights.dim(-1)});
        return convolveOneGroup(part, matrix, window);
    });
}

Tensor convolveTransposed(const Tensor &y, const Tensor &filter, const Window &window, int64_t groups)
{
    requireFilter(filter, window);
    sameDims(y.dims(), window.outputDims(unknownDim, filter.dim(-1)));
    return forEachGroup(y, filter, groups, [&window](const Tensor &part, const Tensor &weights) {
        return transposeOneGroup(part, weights, window);
    });
}

Tensor filterGradient(const Tensor &x, const Tensor &outputGradient, const Window &window, int64_t groups)
{
    requireInput(x, window);
    sameDims(outputGradient.dims(), window.outputDims(x.dim(0), unknownDim));
    const int64_t pixels = productOfDims(withoutAxis(outputGradient.dims(), -1));
    return forEachGroup(x, outputGradient, groups, [&](const Tensor &part, const Tensor &gradient) {
        const Tensor rows = patchRows(part, window, 0, pixels);
        return matMul(rows, gradient.reshaped({pixels, gradient.dim(-1)}), true)
            .reshaped(joinDims(window.each(&WindowAxis::size), {part.dim(-1), gradient.dim(-1)}));
    });
}

Tensor extractPatches(const Tensor &x, const Window &window)
{
    requireInput(x, window);
    const Dims dims = window.outputDims(x.dim(0), multiplyDims(window.tapCount(), x.dim(-1)));
    return patchRows(x, window, 0, productOfDims(withoutAxis(dims, -1))).reshaped(dims);
}

} // namespace switchyard::math
