#include "core/tensor/sampling.h"

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/image.h"
#include "core/tensor/limits.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <cmath>

namespace switchyard::math {
namespace {

struct Tap {
    int64_t place;
    double weight;
};
using Taps = SmallVector<Tap, 16>;

/// The taps of the axes so far, combined with those of the next.
Taps crossed(const Taps &outer, const Taps &inner, int64_t innerLength)
{
    Taps taps;
    for (const Tap &first : outer) {
        for (const Tap &second : inner)
            taps.push_back({first.place * innerLength + second.place, first.weight * second.weight});
    }
    return taps;
}

double broughtInside(double place, double length, const GridSampling &how)
{
    const double low = how.alignCorners ? 0 : -0.5;
    const double span = length - 1 - 2 * low;
    if (how.outside == GridSampling::Outside::Reflection && span > 0)
        place = low + span - std::abs(std::fmod(std::abs(place - low), 2 * span) - span);
    return how.outside == GridSampling::Outside::Zeros ? place : std::clamp(place, 0.0, length - 1);
}

Taps gridTaps(double coordinate, int64_t dim, const GridSampling &how)
{
    const auto length = static_cast<double>(dim);
    const double source = how.alignCorners ? (coordinate + 1) / 2 * (length - 1) : ((coordinate + 1) * length - 1) / 2;
    const bool nearest = how.kind == GridSampling::Kind::Nearest;
    const bool cubic = how.kind == GridSampling::Kind::Cubic;
    const double first = nearest ? std::nearbyint(source) : std::floor(source) - (cubic ? 1 : 0);
    Taps taps;
    for (int step = 0; step < (nearest ? 1 : cubic ? 4 : 2) && dim > 0; ++step) {
        const double place = broughtInside(first + step, length, how);
        if (place >= 0 && place < length)
            taps.push_back({static_cast<int64_t>(place), nearest ? 1 : weightAt(first + step - source, {cubic})});
    }
    return taps;
}

/// A sample up to a pixel beyond the edge reads the edge, and one further out reads nothing.
Taps regionTaps(double place, int64_t dim)
{
    if (!(place >= -1 && place <= static_cast<double>(dim)) || dim == 0)
        return {};
    place = std::clamp(place, 0.0, static_cast<double>(dim - 1));
    const auto low = static_cast<int64_t>(place);
    const double share = place - static_cast<double>(low);
    return {{low, 1 - share}, {std::min(low + 1, dim - 1), share}};
}

/// For each of `bins` bins of a box along one axis, the taps of each of its samples.
std::vector<std::vector<Taps>> binTaps(double from, double to, int64_t bins, int64_t dim, const RegionPooling &how)
{
    const double start = from * how.scale - (how.halfPixel ? 0.5 : 0);
    const double size = std::max((to - from) * how.scale, how.halfPixel ? 0.0 : 1.0) / static_cast<double>(bins);
    const double samples = how.samples > 0 ? static_cast<double>(how.samples) : std::ceil(size);
    if (!(samples <= 1e4))
        fail("A box from {} to {} needs too many samples.", from, to);
    AllocationLimit::check(multiplyDims(bins, static_cast<int64_t>(samples) + 1), sizeof(Taps));
    std::vector<std::vector<Taps>> taps(bins);
    for (int64_t bin = 0; bin < bins; ++bin) {
        for (int sample = 0; sample < samples; ++sample)
            taps[bin].push_back(regionTaps(start + (static_cast<double>(bin) + (sample + 0.5) / samples) * size, dim));
    }
    return taps;
}

/// As ONNX defines it, the maximum is of the weighted pixels, and not of the samples that they add up to.
double poolBin(const double *plane, int64_t width, const std::vector<Taps> &rows, const std::vector<Taps> &columns,
               bool takesMaximum)
{
    double sum = 0;
    std::optional<double> highest;
    for (const Taps &row : rows) {
        for (const Taps &column : columns) {
            const Taps taps = crossed(row, column, width);
            for (const Tap &tap : taps.empty() ? Taps{{0, 0}} : taps) {
                const double value = tap.weight == 0 ? 0 : tap.weight * plane[tap.place];
                sum += value;
                highest = std::max(highest.value_or(value), value);
            }
        }
    }
    return takesMaximum || !highest ? highest.value_or(0) : sum / static_cast<double>(rows.size() * columns.size());
}

/// The pixels of one of `bins` bins between two corners. It rounds in float32, as runtimes do.
SliceRange binPixels(float from, float to, int64_t bin, int64_t bins, int64_t dim)
{
    if (!std::isfinite(to - from))
        fail("A box cannot reach from {} to {}.", from, to);
    const float size = std::max(std::round(to) - std::round(from) + 1, 1.0F) / static_cast<float>(bins);
    const auto inside = [&](float offset) {
        return static_cast<int64_t>(std::clamp<double>(std::round(from) + offset, 0, static_cast<double>(dim)));
    };
    const int64_t start = inside(std::floor(static_cast<float>(bin) * size));
    return {start, inside(std::ceil(static_cast<float>(bin + 1) * size)) - start};
}

} // namespace

Dims gridSampleDims(const Dims &images, const Dims &grid)
{
    requireRankAtLeast(images, 3, "The input");
    requireRank(grid, rankOf(images), "The grid");
    sameDim(grid.back(), rankOf(images) - 2);
    return joinDims({sameDim(images[0], grid[0]), images[1]}, subDims(grid, 1, rankOf(grid) - 1));
}

Tensor gridSample(const Tensor &images, const Tensor &grid, const GridSampling &how)
{
    const Dims dims = gridSampleDims(images.dims(), grid.dims());
    const int64_t channels = dims[1];
    const int axes = images.rank() - 2;
    const Tensor pixels = cast(moveAxis(images, 1, -1), DType::Float64);
    Tensor result = Tensor::zeros(DType::Float64, withDim(grid.dims(), -1, channels));
    const double *in = pixels.values<double>().data();
    double *out = result.mutableValues<double>().data();
    for (int64_t point = 0; point * channels < result.size(); ++point, out += channels) {
        Taps taps = {{point * channels / (result.size() / dims[0]), 1}};
        for (int axis = 0; axis < axes; ++axis) {
            const int64_t dim = images.dim(axis + 2);
            AllocationLimit::check(std::ssize(taps), 4 * sizeof(Tap));
            taps = crossed(taps, gridTaps(grid.toDouble((point + 1) * axes - 1 - axis), dim, how), dim);
        }
        checkWork(static_cast<double>(result.size()) * static_cast<double>(taps.size()));
        for (const Tap &tap : taps) {
            for (int64_t channel = 0; channel < channels; ++channel)
                out[channel] += tap.weight * in[tap.place * channels + channel];
        }
    }
    return moveAxis(cast(result, images.dtype()), -1, 1);
}

Tensor poolRegions(const Tensor &images, const Tensor &boxes, const Dims &imageOfBox, const RegionPooling &how)
{
    requireRank(images.dims(), 4, "The input");
    sameDims(boxes.dims(), {std::ssize(imageOfBox), 4});
    const int64_t channels = images.dim(1);
    const Tensor pixels = cast(images, DType::Float64);
    Tensor result = Tensor::uninitialized(DType::Float64, {boxes.dim(0), channels, how.height, how.width});
    double *out = result.mutableValues<double>().data();
    for (int64_t box = 0; box < boxes.dim(0) && result.size() > 0; ++box) {
        if (imageOfBox[box] < 0 || imageOfBox[box] >= images.dim(0))
            fail("Box {} names image {}, which is not in [0, {}).", box, imageOfBox[box], images.dim(0));
        const auto corner = [&](int index) { return boxes.toDouble(4 * box + index); };
        const auto rows = binTaps(corner(1), corner(3), how.height, images.dim(2), how);
        const auto columns = binTaps(corner(0), corner(2), how.width, images.dim(3), how);
        checkWork(40 * static_cast<double>(result.size()) * static_cast<double>(rows[0].size() * columns[0].size()));
        for (int64_t channel = 0; channel < channels; ++channel) {
            const double *plane =
                pixels.values<double>().data() + (imageOfBox[box] * channels + channel) * images.dim(2) * images.dim(3);
            for (int64_t bin = 0; bin < how.height * how.width; ++bin)
                *out++ =
                    poolBin(plane, images.dim(3), rows[bin / how.width], columns[bin % how.width], how.takesMaximum);
        }
    }
    return cast(result, images.dtype());
}

Tensor maxPoolRegions(const Tensor &images, const Tensor &boxes, int64_t height, int64_t width, float scale)
{
    requireRank(images.dims(), 4, "The input");
    sameDims(boxes.dims(), {unknownDim, 5});
    Tensor result = Tensor::zeros(images.dtype(), {boxes.dim(0), height, width, images.dim(1)});
    checkWork(static_cast<double>(boxes.dim(0)) * static_cast<double>(images.size())
              + 1e3 * static_cast<double>(result.size()));
    for (int64_t place = 0; place * images.dim(1) < result.size(); ++place) {
        const int64_t box = place / (height * width);
        const double image = boxes.toDouble(5 * box);
        if (!(image >= 0 && image < static_cast<double>(images.dim(0))))
            fail("Box {} names image {}, which is not in [0, {}).", box, image, images.dim(0));
        const auto corner = [&](int index) { return static_cast<float>(boxes.toDouble(5 * box + 1 + index)) * scale; };
        const Tensor pixels =
            slice(images, {{static_cast<int64_t>(image), 1},
                           {0, images.dim(1)},
                           binPixels(corner(1), corner(3), place / width % height, height, images.dim(2)),
                           binPixels(corner(0), corner(2), place % width, width, images.dim(3))});
        if (pixels.size() == 0)
            continue;
        const Tensor highest = reduce(Reduction::Max, pixels, Dims{2, 3}, false);
        std::ranges::copy(highest.bytes(), result.mutableBytes().begin() + place * std::ssize(highest.bytes()));
    }
    return moveAxis(result, -1, 1);
}

} // namespace switchyard::math
