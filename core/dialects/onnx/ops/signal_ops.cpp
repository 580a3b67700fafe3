// Resizing, sampling and Fourier transforms.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/fourier.h"
#include "core/tensor/image.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/sampling.h"

#include <cmath>
#include <numbers>

namespace switchyard::onnx_ops {
namespace {

/// How one axis is resized.
struct Stretch {
    int axis;
    int64_t from;
    int64_t to = unknownDim;
    float scale = 1;
    /// The new length before it is rounded down.
    float exactLength = 0;
    /// The region of interest, as fractions of the axis.
    float start = 0;
    float end = 1;
};

/// Upsample, and Resize in opset 10, have only scales, and one way of placing pixels.
bool isOldResize(const Node &node)
{
    return node.op.version() < 11 || node.op.name() == "Upsample";
}

int64_t wholeLength(float length)
{
    if (!(length >= 0 && length < 0x1p62F))
        fail("An axis cannot be resized to {}.", length);
    return static_cast<int64_t>(length);
}

/// A policy other than "stretch" gives every axis the same scale: the least or the greatest that the sizes ask for.
void stretchToSizes(const Node &node, std::vector<Stretch> &stretches, const Dims &sizes)
{
    const std::string policy = textOr(node, "keep_aspect_ratio_policy", "stretch");
    std::optional<float> common;
    for (size_t i = 0; i < sizes.size(); ++i) {
        Stretch &stretch = stretches[i];
        stretch.to = sizes[i];
        stretch.exactLength = static_cast<float>(sizes[i]);
        stretch.scale = stretch.exactLength / static_cast<float>(stretch.from);
        if (!common || (policy == "not_larger") == (stretch.scale < *common))
            common = stretch.scale;
    }
    if (policy == "stretch")
        return;
    const bool known = std::ranges::all_of(stretches, [](const Stretch &own) { return own.from >= 0 && own.to >= 0; });
    for (Stretch &stretch : stretches) {
        stretch.scale = *common;
        stretch.exactLength = *common * static_cast<float>(stretch.from);
        stretch.to = known ? wholeLength(std::round(stretch.exactLength)) : unknownDim;
    }
}

/// Exactly one of `scales` and `sizes` has elements.
std::vector<Stretch> stretchesOf(const Node &node, const Dims &dims, const Tensor &scales, const Dims &sizes)
{
    std::vector<Stretch> stretches;
    for (const int64_t axis : intsOr(node, "axes", axisRange(0, rankOf(dims))))
        stretches.push_back({normalizeAxis(axis, rankOf(dims)), dims[normalizeAxis(axis, rankOf(dims))]});
    if ((sizes.empty() ? scales.size() : std::ssize(sizes)) != std::ssize(stretches))
        fail("Resizing needs a scale or a size for each of {} axes.", stretches.size());
    if (!sizes.empty())
        stretchToSizes(node, stretches, sizes);
    for (int64_t i = 0; i < scales.size() && sizes.empty(); ++i) {
        Stretch &stretch = stretches[i];
        stretch.scale = static_cast<float>(scales.toDouble(i));
        stretch.exactLength = stretch.scale * static_cast<float>(stretch.from);
        stretch.to = stretch.from == unknownDim ? unknownDim : wholeLength(stretch.exactLength);
    }
    return stretches;
}

int scalesInput(const Node &node)
{
    return isOldResize(node) ? 1 : 2;
}

Tensor scalesAttribute(const Node &node)
{
    const auto scales = node.attributeOr<std::vector<float>>("scales", {});
    return Tensor::of({std::ssize(scales)}, scales);
}

void inferResize(InferCall &call)
{
    inferSameRank(call);
    const Node &node = call.node();
    const Shape sizes = call.hasInput(3) ? call.shapeFromValue(3) : Shape::scalar();
    const Tensor *scales = call.constant(scalesInput(node));
    if (!haveRanks(call, 1) || !sizes.hasRank() || (sizes.rank() == 0 && !scales && call.hasInput(scalesInput(node))))
        return;
    Dims dims = call.shape(0).dims();
    for (const Stretch &stretch : stretchesOf(node, dims, scales ? *scales : scalesAttribute(node), sizes.dims()))
        dims[stretch.axis] = stretch.to;
    call.setShape(0, std::move(dims));
}

std::string placementOf(const Node &node)
{
    return textOr(node, "coordinate_transformation_mode", isOldResize(node) ? "asymmetric" : "half_pixel");
}

/// Where a new pixel lies among the old ones.
float sourceOf(std::string_view placement, const Stretch &stretch, float index)
{
    const auto last = static_cast<float>(stretch.from - 1);
    if (placement == "half_pixel" || (placement == "pytorch_half_pixel" && stretch.to > 1))
        return (index + 0.5F) / stretch.scale - 0.5F;
    if (placement == "half_pixel_symmetric")
        return (last + 1) / 2 * (1 - static_cast<float>(stretch.to) / stretch.exactLength)
               + (index + 0.5F) / stretch.scale - 0.5F;
    if (placement == "asymmetric")
        return index / stretch.scale;
    if (placement == "tf_half_pixel_for_nn")
        return (index + 0.5F) / stretch.scale;
    if (placement == "align_corners" || placement == "pytorch_half_pixel")
        return stretch.to > 1 ? index * last / (stretch.exactLength - 1) : 0;
    if (placement != "tf_crop_and_resize")
        fail("The coordinate transformation is not one that ONNX defines.");
    if (stretch.to == 1)
        return (stretch.start + stretch.end) / 2 * last;
    return stretch.start * last + index * (stretch.end - stretch.start) * last / static_cast<float>(stretch.to - 1);
}

Tensor nearestPlaces(const Node &node, const Stretch &stretch, const std::vector<double> &sources)
{
    const std::string mode = textOr(node, "nearest_mode",
                                    !isOldResize(node)  ? "round_prefer_floor"
                                    : stretch.scale < 1 ? "ceil"
                                                        : "floor");
    const double shift = mode == "round_prefer_floor" ? -0.5 : mode == "round_prefer_ceil" ? 0.5 : 0;
    const Unary rounding = mode == "ceil" || mode == "round_prefer_floor" ? Unary::Ceil : Unary::Floor;
    const Tensor places = apply(rounding, Tensor::of({stretch.to}, sources) + shift);
    return cast(clamp(places, Tensor::scalar(0.0), Tensor::scalar(static_cast<double>(stretch.from - 1))),
                DType::Int64);
}

Tensor resizeAxis(const Node &node, const Tensor &x, const Stretch &stretch, const std::vector<double> &sources)
{
    const std::string mode = textOr(node, "mode", "nearest");
    if (mode == "nearest")
        return gather(x, nearestPlaces(node, stretch, sources), stretch.axis);
    const bool antialias = intOr(node, "antialias", 0) != 0 && stretch.scale < 1;
    return interpolate(isFloat(x.dtype()) ? widened(x) : cast(x, DType::Float32), stretch.axis, sources,
                       {mode == "cubic", floatOr(node, "cubic_coeff_a", -0.75F), intOr(node, "exclude_outside", 0) != 0,
                        antialias ? 1.0 / stretch.scale : 1.0});
}

void evaluateResize(KernelCall &call)
{
    const Node &node = call.node();
    Tensor x = call.input(0);
    const std::string placement = placementOf(node);
    const bool crops = placement == "tf_crop_and_resize";
    std::vector<Stretch> stretches = stretchesOf(
        node, x.dims(), call.hasInput(scalesInput(node)) ? call.input(scalesInput(node)) : scalesAttribute(node),
        call.hasInput(3) ? call.input(3).toInts() : Dims());
    Tensor outside = Tensor::scalar(false);
    for (int64_t i = 0; i < std::ssize(stretches); ++i) {
        Stretch &stretch = stretches[i];
        if (crops) {
            stretch.start = static_cast<float>(call.input(1).toDouble(i));
            stretch.end = static_cast<float>(call.input(1).toDouble(i + std::ssize(stretches)));
        }
        if (stretch.to == stretch.from && stretch.scale == 1 && stretch.start == 0 && stretch.end == 1)
            continue;
        AllocationLimit::check(elementCount({stretch.to}), 64);
        std::vector<double> sources;
        std::vector<bool> beyond;
        for (int64_t index = 0; index < stretch.to; ++index) {
            sources.push_back(sourceOf(placement, stretch, static_cast<float>(index)));
            beyond.push_back(sources.back() < 0 || sources.back() > static_cast<double>(stretch.from - 1));
        }
        x = resizeAxis(node, x, stretch, sources);
        if (crops)
            outside = apply(Binary::Or, outside, alongAxis(Tensor::of({stretch.to}, beyond), x, stretch.axis));
    }
    if (crops)
        x = choose(outside, scalarOf(x.dtype(), floatOr(node, "extrapolation_value", 0)), x);
    call.setOutput(0, cast(x, call.input(0).dtype()));
}

void inferGridSample(InferCall &call)
{
    if (const int rank = std::max(call.shape(0).rank(), call.shape(1).rank()); rank >= 0)
        call.setShape(0, gridSampleDims(dimsAtRank(call, 0, rank), dimsAtRank(call, 1, rank)));
}

void evaluateGridSample(KernelCall &call)
{
    using enum GridSampling::Kind;
    using enum GridSampling::Outside;
    const std::string mode = textOr(call.node(), "mode", "linear");
    const std::string outside = textOr(call.node(), "padding_mode", "zeros");
    call.setOutput(0, gridSample(call.input(0), call.input(1),
                                 {mode == "nearest"         ? Nearest
                                  : mode.ends_with("cubic") ? Cubic
                                                            : Linear,
                                  outside == "border"       ? Border
                                  : outside == "reflection" ? Reflection
                                                            : Zeros,
                                  intOr(call.node(), "align_corners", 0) != 0}));
}

RegionPooling regionPoolingOf(const Node &node)
{
    return {intOr(node, "output_height", 1),
            intOr(node, "output_width", 1),
            intOr(node, "sampling_ratio", 0),
            floatOr(node, "spatial_scale", 1),
            node.op.version() >= 16 && placementOf(node) == "half_pixel",
            textOr(node, "mode", "avg") == "max"};
}

void inferRoiAlign(InferCall &call)
{
    const RegionPooling how = regionPoolingOf(call.node());
    call.setShape(0, Dims{dimsAtRank(call, 1, 2)[0], dimsAtRank(call, 0, 4)[1], how.height, how.width});
}

void inferMaxRoiPool(InferCall &call)
{
    const Dims bins = settingsOf(call.node(), "pooled_shape", 2, 1);
    call.setShape(0, joinDims({dimsAtRank(call, 1, 2)[0], dimsAtRank(call, 0, 4)[1]}, bins));
}

void evaluateMaxRoiPool(KernelCall &call)
{
    const Dims bins = settingsOf(call.node(), "pooled_shape", 2, 1);
    call.setOutput(
        0, maxPoolRegions(call.input(0), call.input(1), bins[0], bins[1], floatOr(call.node(), "spatial_scale", 1)));
}

/// ONNX keeps a real signal in a last axis of 1, and a complex one in a last axis of 2.
Tensor complexFromParts(const Tensor &parts)
{
    const Tensor doubles = cast(parts, DType::Float64);
    return parts.dim(-1) == 1 ? doubles.reshaped(withoutAxis(parts.dims(), -1)) : bitcast(doubles, DType::Complex128);
}

Tensor spectrumOf(const Tensor &signal, int64_t axis, int64_t length, bool inverse, bool oneSided, DType dtype)
{
    if (length < 1 || (inverse && oneSided))
        fail("A transform needs a positive length, and an inverse one cannot be one-sided.");
    const Tensor spectrum =
        sliceAxis(fourier(signal, axis, length, inverse), axis, 0, oneSided ? length / 2 + 1 : length);
    return cast(bitcast(spectrum, DType::Float64), dtype);
}

int64_t binCount(int64_t length, bool oneSided)
{
    return oneSided && length != unknownDim ? length / 2 + 1 : length;
}

int64_t defaultDftAxis(const Node &node)
{
    return node.op.version() < 20 ? intOr(node, "axis", 1) : -2;
}

void inferDft(InferCall &call)
{
    inferSameRank(call);
    const std::optional<int64_t> given = call.hasInput(2) ? knownInt(call, 2) : defaultDftAxis(call.node());
    if (!haveRanks(call, 1) || !given)
        return;
    const Dims &dims = call.shape(0).dims();
    const int axis = normalizeAxis(*given, rankOf(dims));
    const int64_t length = call.hasInput(1) ? dimFromValue(call, 1) : dims[axis];
    call.setShape(0, withDim(withDim(dims, axis, binCount(length, intOr(call.node(), "onesided", 0) != 0)), -1, 2));
}

void evaluateDft(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int axis = normalizeAxis(call.hasInput(2) ? call.input(2).toInt() : defaultDftAxis(call.node()), x.rank());
    call.setOutput(0, spectrumOf(complexFromParts(x), axis, call.hasInput(1) ? call.input(1).toInt() : x.dim(axis),
                                 intOr(call.node(), "inverse", 0) != 0, intOr(call.node(), "onesided", 0) != 0,
                                 x.dtype()));
}

int64_t frameCount(int64_t samples, int64_t length, int64_t step)
{
    if (step < 1 || length < 1 || length > samples)
        fail("{} samples cannot be cut into frames of {} in steps of {}.", samples, length, step);
    return (samples - length) / step + 1;
}

void inferStft(InferCall &call)
{
    const Dims signal = dimsAtRank(call, 0, 3);
    const int64_t step = dimFromValue(call, 1);
    const int64_t length = call.hasInput(3) ? dimFromValue(call, 3) : sizeOf(call, 2);
    const bool known = signal[1] != unknownDim && step != unknownDim && length != unknownDim;
    call.setShape(0, Dims{signal[0], known ? frameCount(signal[1], length, step) : unknownDim,
                          binCount(length, intOr(call.node(), "onesided", 1) != 0), 2});
}

void evaluateStft(KernelCall &call)
{
    const Tensor &x = call.input(0);
    requireRank(x.dims(), 3, "The signal");
    const int64_t step = call.input(1).toInt();
    const int64_t length = call.hasInput(3) ? call.input(3).toInt() : call.input(2).size();
    const int64_t count = frameCount(x.dim(1), length, step);
    Tensor frames =
        gather(complexFromParts(x), iota(count).reshaped({count, 1}) * Tensor::scalar(step) + iota(length), 1);
    if (call.hasInput(2))
        frames = frames * alongAxis(cast(call.input(2), frames.dtype()), frames, -1);
    call.setOutput(0, spectrumOf(frames, 2, length, false, intOr(call.node(), "onesided", 1) != 0, x.dtype()));
}

/// A window of the form a - b cos(t) + c cos(2t).
void addCosineWindow(const Family &family, std::string_view name, double a, double b, double c)
{
    family.add(
        {name}, 17, DType::Float32,
        [](InferCall &call) {
            call.output(0) = {dtypeOr(call.node(), "output_datatype", DType::Float32), Dims{dimFromValue(call, 0)}};
        },
        [a, b, c](KernelCall &call) {
            const Tensor steps = cast(iota(call.input(0).toInt()), DType::Float64);
            const int64_t period = steps.size() - (intOr(call.node(), "periodic", 1) != 0 ? 0 : 1);
            const Tensor angles = steps * (2 * std::numbers::pi / static_cast<double>(period));
            const Tensor window = (a - apply(Unary::Cos, angles) * b) + apply(Unary::Cos, angles * 2) * c;
            call.setOutput(0, cast(window, dtypeOr(call.node(), "output_datatype", DType::Float32)));
        });
}

void inferMelWeights(InferCall &call)
{
    call.output(0) = {dtypeOr(call.node(), "output_datatype", DType::Float32),
                      Dims{binCount(dimFromValue(call, 1), true), dimFromValue(call, 0)}};
}

/// Each band is a triangle that rises from the peak of the band before, and falls to the peak of the next.
void evaluateMelWeights(KernelCall &call)
{
    const int64_t bands = call.input(0).toInt();
    const int64_t length = call.input(1).toInt();
    if (length < 0)
        fail("The length of the transform cannot be {}.", length);
    Tensor weights = Tensor::zeros(DType::Float64, {binCount(length, true), bands});
    const auto melAt = [&call](int input) { return 2595 * std::log10(1 + scalarInput(call, input).toDouble() / 700); };
    const auto binOfPeak = [&](int64_t peak) {
        const double mel =
            melAt(3) + (melAt(4) - melAt(3)) / static_cast<double>(bands + 2) * static_cast<double>(peak);
        const double hertz = 700 * (std::pow(10, mel / 2595) - 1);
        const double bin = std::floor(static_cast<double>(length + 1) * hertz / scalarInput(call, 2).toDouble());
        if (!(bin >= 0 && bin < static_cast<double>(weights.dim(0))))
            fail("The frequency {} lies outside the spectrum.", hertz);
        return static_cast<int64_t>(bin);
    };
    for (int64_t band = 0; band < bands; ++band) {
        const int64_t peak = binOfPeak(band + 1);
        const std::array feet = {binOfPeak(band), binOfPeak(band + 2)};
        for (int64_t bin = feet[0]; bin <= feet[1]; ++bin) {
            const int64_t foot = feet[bin > peak];
            weights.mutableValues<double>()[bin * bands + band] =
                bin == peak ? 1 : std::abs(static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
        }
    }
    call.setOutput(0, cast(weights, dtypeOr(call.node(), "output_datatype", DType::Float32)));
}

} // namespace

void addSignalOps(OpRegistry &ops)
{
    const Family network(ops, Category::Network);
    network.add({"Resize"}, 10, likeInput, inferResize, evaluateResize);
    network.add({"Upsample"}, 7, likeInput, inferResize, evaluateResize);
    network.add({"GridSample"}, 16, likeInput, inferGridSample, evaluateGridSample);
    network.add({"RoiAlign"}, 10, likeInput, inferRoiAlign, [](KernelCall &call) {
        call.setOutput(0, poolRegions(call.input(0), call.input(1), vectorOf(call, 2), regionPoolingOf(call.node())));
    });
    network.add({"MaxRoiPool"}, 1, likeInput, inferMaxRoiPool, evaluateMaxRoiPool);
    const Family arithmetic(ops, Category::Math);
    arithmetic.add({"MelWeightMatrix"}, 17, DType::Float32, inferMelWeights, evaluateMelWeights);
    arithmetic.add({"DFT"}, 17, likeInput, inferDft, evaluateDft);
    arithmetic.add({"STFT"}, 17, likeInput, inferStft, evaluateStft);
    addCosineWindow(arithmetic, "HannWindow", 0.5, 0.5, 0);
    addCosineWindow(arithmetic, "HammingWindow", 25.0 / 46, 21.0 / 46, 0);
    addCosineWindow(arithmetic, "BlackmanWindow", 0.42, 0.5, 0.08);
}

} // namespace switchyard::onnx_ops
