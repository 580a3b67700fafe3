#include "core/tensor/image.h"

#include "core/tensor/dispatch.h"
#include "core/tensor/limits.h"

#include <cmath>
#include <queue>

namespace switchyard::math {
namespace {

struct Tap {
    int64_t place;
    double weight;
};

std::vector<Tap> tapsAround(double source, int64_t length, const Interpolation &how)
{
    const double radius = (how.cubic ? 2 : 1) * how.stretch;
    if (!(radius <= 4.0 * static_cast<double>(length) + 4) || std::isnan(source))
        fail("The scale of the resizing is out of range.");
    source = std::clamp(source, -radius, static_cast<double>(length) + radius);
    std::vector<Tap> taps;
    double total = 0;
    for (auto place = static_cast<int64_t>(std::ceil(source - radius)); static_cast<double>(place) < source + radius;
         ++place) {
        const int64_t inside = std::clamp<int64_t>(place, 0, length - 1);
        const double weight = weightAt(static_cast<double>(place) - source, how);
        if (weight == 0 || (how.excludeOutside && inside != place))
            continue;
        if (taps.empty() || taps.back().place != inside)
            taps.push_back({inside, 0});
        taps.back().weight += weight;
        total += weight;
    }
    for (Tap &tap : taps)
        tap.weight /= total;
    return taps;
}

template <class T>
void applyTaps(const T *in, T *out, const AxisView &view, const std::vector<std::vector<Tap>> &taps)
{
    for (int64_t outer = 0; outer < view.outer; ++outer, in += view.length * view.inner) {
        for (const std::vector<Tap> &ofPlace : taps) {
            for (const Tap &tap : ofPlace) {
                const T *line = in + tap.place * view.inner;
                const auto weight = static_cast<T>(tap.weight);
#pragma omp simd
                for (int64_t i = 0; i < view.inner; ++i)
                    out[i] += weight * line[i];
            }
            out += view.inner;
        }
    }
}

/// Where one sample of a crop falls along an axis of the image.
struct CropSample {
    CropSample(float from, float to, int64_t index, int64_t count, int64_t length, bool nearest)
    {
        const auto last = static_cast<float>(length - 1);
        float place =
            count > 1 ? from * last + static_cast<float>(index) * ((to - from) * last / static_cast<float>(count - 1))
                      : 0.5F * (from + to) * last;
        inside = place >= 0 && place <= last;
        place = !inside ? 0 : nearest ? std::round(place) : place;
        low = std::min(static_cast<int64_t>(place), length - 1);
        high = std::min(static_cast<int64_t>(std::ceil(place)), length - 1);
        share = place - static_cast<float>(low);
    }

    float mix(float atLow, float atHigh) const { return atLow + (atHigh - atLow) * share; }

    bool inside;
    int64_t low;
    int64_t high;
    float share;
};

struct Box {
    explicit Box(const float *corners)
        : top(std::min(corners[0], corners[2])), left(std::min(corners[1], corners[3])),
          bottom(std::max(corners[0], corners[2])), right(std::max(corners[1], corners[3]))
    {
    }

    float area() const { return (bottom - top) * (right - left); }

    float top;
    float left;
    float bottom;
    float right;
};

float overlapOf(const Box &a, const Box &b)
{
    if (a.area() <= 0 || b.area() <= 0)
        return 0;
    const float shared = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F)
                         * std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
    return shared / (a.area() + b.area() - shared);
}

struct Candidate {
    int64_t index;
    float score;
    size_t compared = 0; ///< With how many of the kept boxes.

    bool operator<(const Candidate &other) const
    {
        return score < other.score || (score == other.score && index > other.index);
    }
};

/// Lowers the candidate's score by the boxes kept since it was last looked at. False if it is out for good.
bool survives(Candidate &candidate, const std::vector<KeptBox> &kept, const float *corners, const Suppression &how)
{
    const Box box(corners + 4 * candidate.index);
    for (size_t i = kept.size(); i > candidate.compared && candidate.score > how.scoreThreshold; --i) {
        const float overlap = overlapOf(box, Box(corners + 4 * kept[i - 1].index));
        if (how.softSigma > 0)
            candidate.score *= std::exp(-0.5F / how.softSigma * overlap * overlap);
        else if (overlap > how.overlapThreshold)
            return false;
    }
    candidate.compared = kept.size();
    return candidate.score > how.scoreThreshold;
}

} // namespace

double weightAt(double distance, const Interpolation &how)
{
    const double x = std::abs(distance) / how.stretch;
    const double a = how.cubicCoefficient;
    if (!how.cubic)
        return std::max(1 - x, 0.0);
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

Tensor interpolate(const Tensor &x, int64_t axis, std::span<const double> sources, const Interpolation &how)
{
    const int along = normalizeAxis(axis, x.rank());
    Tensor result = Tensor::zeros(x.dtype(), withDim(x.dims(), along, std::ssize(sources)));
    const AxisView view(x.dims(), along);
    if (result.size() == 0)
        return result;
    if (view.length == 0)
        fail("Axis {} of the shape {} is empty, so it cannot be resized.", along, x.dims());
    std::vector<std::vector<Tap>> taps;
    int64_t tapCount = 0;
    for (const double source : sources) {
        tapCount += std::ssize(taps.emplace_back(tapsAround(source, view.length, how)));
        checkWork(static_cast<double>(taps.size()) * how.stretch * 16);
    }
    checkWork(static_cast<double>(tapCount) * static_cast<double>(view.outer * view.inner));
    visitFloat(x.dtype(),
               [&]<class T>(T) { applyTaps(x.values<T>().data(), result.mutableValues<T>().data(), view, taps); });
    return result;
}

Tensor cropAndResize(const Tensor &images, const Tensor &boxes, const Dims &imageOfBox, int64_t height, int64_t width,
                     bool nearest, float outside)
{
    requireRank(images.dims(), 4, "The images");
    if (boxes.size() > 0 || !imageOfBox.empty())
        sameDims(boxes.dims(), {std::ssize(imageOfBox), 4});
    if (height < 1 || width < 1 || images.dim(1) < 1 || images.dim(2) < 1)
        fail("Crops of {} by {} cannot be cut from images of shape {}.", height, width, images.dims());
    const int64_t channels = images.dim(3);
    const int64_t rowSize = images.dim(2) * channels;
    const Tensor floats = cast(images, DType::Float32);
    Tensor result = Tensor::uninitialized(DType::Float32, {std::ssize(imageOfBox), height, width, channels});
    float *out = result.mutableValues<float>().data();
    for (size_t box = 0; box < imageOfBox.size() && channels > 0; ++box) {
        if (imageOfBox[box] < 0 || imageOfBox[box] >= images.dim(0))
            fail("Box {} names image {}, which is not in [0, {}).", box, imageOfBox[box], images.dim(0));
        const float *image = floats.values<float>().data() + imageOfBox[box] * images.dim(1) * rowSize;
        const float *corners = &boxes.values<float>()[4 * box];
        for (int64_t pixel = 0; pixel < height * width; ++pixel) {
            const CropSample y(corners[0], corners[2], pixel / width, height, images.dim(1), nearest);
            const CropSample x(corners[1], corners[3], pixel % width, width, images.dim(2), nearest);
            const auto across = [&](int64_t row, int64_t channel) {
                const float *line = image + row * rowSize + channel;
                return x.mix(line[x.low * channels], line[x.high * channels]);
            };
            for (int64_t channel = 0; channel < channels; ++channel)
                *out++ = y.inside && x.inside ? y.mix(across(y.low, channel), across(y.high, channel)) : outside;
        }
    }
    return result;
}

std::vector<KeptBox> suppressNonMaxima(const Tensor &boxes, const Tensor &scores, const Suppression &how)
{
    requireRank(scores.dims(), 1, "The scores");
    sameDims(boxes.dims(), {scores.size(), 4});
    if (!(how.overlapThreshold >= 0 && how.overlapThreshold <= 1) || how.softSigma < 0)
        fail("The overlap threshold must be in [0, 1] and sigma at least 0, but they are {} and {}.",
             how.overlapThreshold, how.softSigma);
    const Tensor corners = cast(boxes, DType::Float32);
    const Tensor floats = cast(scores, DType::Float32);
    std::vector<Candidate> candidates;
    for (int64_t index = 0; const float score : floats.values<float>()) {
        if (score > how.scoreThreshold)
            candidates.push_back({index, score});
        ++index;
    }
    std::priority_queue<Candidate> queue({}, std::move(candidates));
    std::vector<KeptBox> kept;
    double work = 0;
    while (std::ssize(kept) < how.maxBoxes && !queue.empty()) {
        Candidate candidate = queue.top();
        checkWork(work += 4 * static_cast<double>(kept.size() - candidate.compared));
        const float before = candidate.score;
        queue.pop();
        if (!survives(candidate, kept, corners.values<float>().data(), how))
            continue;
        if (candidate.score == before)
            kept.push_back({candidate.index, candidate.score});
        else
            queue.push(candidate);
    }
    return kept;
}

} // namespace switchyard::math
