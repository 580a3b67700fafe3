// A convolution with the channels first is a product that leaves the filter where it lies, and transposes no image:
//
//     result[outputs, pixels] = filter[outputs, channels * taps] patches[channels * taps, pixels]
//
// A row of the patches is one channel of the image, shifted by one tap.

#include "core/tensor/planar_convolution.h"

#include "core/tensor/convolution.h"
#include "core/tensor/fail.h"
#include "core/tensor/float_product.h"
#include "core/tensor/limits.h"
#include "core/tensor/matrix.h"
#include "core/tensor/parallel.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace switchyard::math {
namespace {

/// Pixels that one tap sees in turn, with their places in one channel of the patches and of the images.
struct PatchRun {
    int64_t to;
    int64_t from;
    int64_t count;
};

/// For the output pixels from `first` up to `end`, which count through the batch. The runs are sorted by `to`.
std::vector<PatchRun> patchRuns(const Tensor &x, const Window &window, int64_t first, int64_t end)
{
    const WindowAxis &along = window.axes.back();
    const Window across = {{window.axes.begin(), window.axes.end() - 1}};
    const int64_t linesPerImage = productOfDims(across.each(&WindowAxis::input));
    const int64_t stride = packedStride(end - first);
    TapFinder finder(across);
    std::vector<PatchRun> runs;
    for (int64_t line = first / along.output; line * along.output < end; ++line) {
        const int64_t lineStart = line * along.output - first;
        for (const Tap &tap : finder.at(line)) {
            const int64_t source = tap.pixel / linesPerImage * x.dim(1) * linesPerImage + tap.pixel % linesPerImage;
            for (int64_t step = 0; step < along.size; ++step) {
                // Output pixel i of the line reads pixel i * stride + shift.
                const int64_t shift = step * along.dilation - along.before;
                const auto firstToReach = [&](int64_t place) {
                    return divideRoundingUp(std::max<int64_t>(place - shift, 0), along.stride);
                };
                const int64_t low = std::max(firstToReach(0), -lineStart);
                const int64_t high = std::min({firstToReach(along.input), along.output, end - first - lineStart});
                if (low < high)
                    runs.push_back({.to = (tap.index * along.size + step) * stride + lineStart + low,
                                    .from = source * along.input + low * along.stride + shift,
                                    .count = high - low});
            }
        }
    }
    std::ranges::sort(runs, {}, &PatchRun::to);
    return runs;
}

void copyEvery(int64_t step, const float *from, int64_t count, float *to)
{
    if (step == 1) {
        std::copy_n(from, count, to);
    } else if (step == 2) { // A step that the compiler knows lets it use vectors.
#pragma omp simd
        for (int64_t i = 0; i < count; ++i)
            to[i] = from[2 * i];
    } else {
        for (int64_t i = 0; i < count; ++i)
            to[i] = from[step * i];
    }
}

/// How to make the rows of patches that belong to one channel. Every channel is made alike.
class PatchPlan {
public:
    PatchPlan(const Tensor &x, const Window &window, int64_t first, int64_t end) : m_step(window.axes.back().stride)
    {
        const int64_t stride = packedStride(end - first);
        int64_t filled = 0;
        const auto padUpTo = [&](int64_t place) {
            for (; filled < place; ++filled) {
                if (filled % stride < end - first)
                    m_padding.push_back(filled);
            }
        };
        for (const PatchRun &run : patchRuns(x, window, first, end)) {
            padUpTo(run.to);
            filled += run.count;
            // Lines that are as far apart in the image as in the patches make one copy. Its padding is cleared after.
            if (m_step == 1 && !m_runs.empty() && run.to - m_runs.back().to == run.from - m_runs.back().from)
                m_runs.back().count = filled - m_runs.back().to;
            else
                m_runs.push_back(run);
        }
        padUpTo(window.tapCount() * stride);
    }

    void fill(float *patches, const float *channel) const
    {
        for (const PatchRun &run : m_runs)
            copyEvery(m_step, channel + run.from, run.count, patches + run.to);
        for (const int64_t place : m_padding)
            patches[place] = 0;
    }

private:
    std::vector<PatchRun> m_runs;
    std::vector<int64_t> m_padding;
    int64_t m_step;
};

float *firstCacheLineOf(Tensor &space)
{
    void *start = space.mutableValues<float>().data();
    size_t bytes = space.byteSize();
    return static_cast<float *>(std::align(floatsPerCacheLine * sizeof(float), sizeof(float), start, bytes));
}

/// Gives [outputs, batch, spatial...].
Tensor multiplyPlanes(const Tensor &x, const Tensor &filter, const Tensor &bias, const Window &window, int64_t groups)
{
    Tensor result =
        Tensor::uninitialized(DType::Float32, joinDims({filter.dim(0), x.dim(0)}, window.each(&WindowAxis::output)));
    if (result.size() == 0)
        return result;
    const int64_t pixels = result.size() / filter.dim(0);
    const int64_t channels = filter.dim(1);
    const int64_t outputs = filter.dim(0) / groups;
    const int64_t depth = filter.size() / filter.dim(0);
    checkWork(window.work(pixels, x.dim(1)) + productWork(DType::Float32, result.size(), depth));
    const FloatMatrix weights(filter.bytes().data(), depth);
    const float *biases = bias ? bias.values<float>().data() : nullptr;
    const float *in = x.values<float>().data();
    const int64_t plane = AxisView(x.dims(), 1).inner;
    float *out = result.mutableValues<float>().data();
    const auto multiply = [&](int64_t group, FloatMatrix patches, int64_t first, int64_t end) {
        const int64_t row = group * outputs;
        multiplyFloats({.a = weights.from(row, 0),
                        .b = patches,
                        .c = out + row * pixels + first,
                        .strideC = pixels,
                        .rows = outputs,
                        .depth = depth,
                        .columns = end - first,
                        .biases = biases ? biases + row : nullptr},
                       ColumnSums::InAnyOrder);
    };
    if (window.isPointwise() && x.dim(0) == 1) {
        for (int64_t group = 0; group < groups; ++group)
            multiply(group, {in + group * channels * plane, plane}, 0, pixels);
        return result;
    }
    const int64_t chunk = evenChunk(pixels, packedSide, floatsPerCacheLine);
    const int64_t chunks = divideRoundingUp(pixels, chunk);
    const double operations = static_cast<double>(result.size()) * static_cast<double>(depth);
    forEachChunk(groups * chunks, 1, operations, [&](int64_t index, int64_t) {
        const int64_t group = index / chunks;
        const int64_t first = index % chunks * chunk;
        const int64_t end = std::min(first + chunk, pixels);
        const int64_t stride = packedStride(end - first);
        Tensor space = Tensor::uninitialized(DType::Float32, {depth + 1, stride});
        float *patches = firstCacheLineOf(space);
        const PatchPlan plan(x, window, first, end);
        const int64_t perChannel = depth / channels * stride;
        forEachRun(channels, perChannel, [&](int64_t channel, int64_t last) {
            for (; channel < last; ++channel)
                plan.fill(patches + channel * perChannel, in + (group * channels + channel) * plane);
        });
        multiply(group, {patches, stride}, first, end);
    });
    return result;
}

} // namespace

Tensor convolvePlanes(const Tensor &x, const Tensor &filter, const Tensor &bias, const Window &window)
{
    sameDims(x.dims(), joinDims({unknownDim, unknownDim}, window.each(&WindowAxis::input)));
    sameDims(filter.dims(), joinDims({unknownDim, unknownDim}, window.each(&WindowAxis::size)));
    requireSameDType(x, filter);
    const int64_t groups = groupCount(x.dim(1), filter.dim(1), filter.dim(0));
    const Tensor biases = bias ? alongAxis(bias, filter, 0) : bias;
    // A filter that reads one channel makes too thin a product, and has its own loop for channels that come last.
    const bool isDepthwise = groups > 1 && filter.dim(1) == 1;
    if (x.dtype() == DType::Float32 && !isDepthwise && !window.axes.empty())
        return moveAxis(multiplyPlanes(x, filter, biases, window, groups), 0, 1);
    const Tensor image =
        convolve(moveAxis(x, 1, -1), transpose(filter, joinDims(axisRange(2, filter.rank()), {1, 0})), window);
    return moveAxis(bias ? image + bias : image, -1, 1);
}

} // namespace switchyard::math
