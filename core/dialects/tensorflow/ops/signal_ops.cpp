#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/fourier.h"
#include "core/tensor/image.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"

#include <cmath>

namespace switchyard::tensorflow_ops {
namespace {

enum class Sampling { Nearest, Linear, Cubic };

/// The two sizes that an input spells.
Dims spelledSize(const InferCall &call, int index)
{
    const Shape spelled = call.shapeFromValue(index);
    return spelled.rank() == 2 ? spelled.dims() : Dims(2, unknownDim);
}

/// Where each new pixel lies among the old ones. It is worked out in floats, so that it rounds as TensorFlow's does.
std::vector<double> resizeSources(const Node &node, Sampling sampling, int64_t from, int64_t to)
{
    const bool corners = node.attribute<bool>("align_corners");
    const bool centers = node.attribute<bool>("half_pixel_centers");
    if (from < 1 || to < 1 || (corners && centers))
        fail("An axis of {} cannot be resized to {} in this way.", from, to);
    AllocationLimit::check(to, 64);
    const int64_t less = corners && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - less) / static_cast<float>(to - less);
    std::vector<double> sources;
    for (int64_t index = 0; index < to; ++index) {
        const float place = (static_cast<float>(index) + (centers ? 0.5F : 0.0F)) * scale;
        const double source = centers ? place - 0.5F : place;
        if (sampling == Sampling::Nearest)
            sources.push_back(
                std::min<double>(corners ? std::round(place) : std::floor(place), static_cast<double>(from - 1)));
        else // TensorFlow looks cubic weights up in a table of 1024.
            sources.push_back(sampling == Sampling::Cubic ? std::nearbyint(source * 1024) / 1024 : source);
    }
    return sources;
}

template <Sampling sampling>
Tensor evaluateResize(KernelCall &call)
{
    requireRank(call.input(0).dims(), 4, "The images");
    sameDims(call.input(1).dims(), {2});
    const Dims size = call.input(1).toInts();
    const bool sharper = sampling == Sampling::Cubic && call.attribute<bool>("half_pixel_centers");
    Tensor image = sampling == Sampling::Nearest ? call.input(0) : cast(call.input(0), DType::Float32);
    for (const int axis : {1, 2}) {
        const std::vector<double> sources = resizeSources(call.node(), sampling, image.dim(axis), size[axis - 1]);
        if (sampling == Sampling::Nearest)
            image = gather(image, cast(Tensor::of({size[axis - 1]}, sources), DType::Int64), axis);
        else if (image.dim(axis) != size[axis - 1])
            image = interpolate(image, axis, sources, {sampling == Sampling::Cubic, sharper ? -0.5 : -0.75, sharper});
    }
    return image;
}

void inferCropAndResize(InferCall &call)
{
    const Dims size = spelledSize(call, 3);
    call.setShape(0, Dims{dimsAtRank(call, 1, 2)[0], size[0], size[1], dimsAtRank(call, 0, 4)[3]});
}

Tensor evaluateCropAndResize(KernelCall &call)
{
    sameDims(call.input(3).dims(), {2});
    const Dims size = call.input(3).toInts();
    return cropAndResize(call.input(0), call.input(1), vectorOf(call, 2), size[0], size[1],
                         call.attribute<std::string>("method") == "nearest",
                         call.attribute<float>("extrapolation_value"));
}

float floatInput(const KernelCall &call, int index)
{
    return static_cast<float>(scalarInput(call, index).toDouble());
}

void inferSuppression(InferCall &call)
{
    const bool padded = call.node().attributeOr("pad_to_max_output_size", false);
    for (int index = 0; index < call.outputCount(); ++index) {
        const bool isCount = index > 0 && index == call.outputCount() - 1;
        call.setShape(index, isCount ? Dims{} : Dims{padded ? dimFromValue(call, 2) : unknownDim});
    }
}

/// Each version has one more input than the last. V4 also gives the count, and V5 the scores before that.
/// The limits and thresholds follow the boxes and the scores. TensorFlow takes no vector of one element for them.
void requireScalarLimits(const KernelCall &call)
{
    for (int index = 2; index < call.inputCount(); ++index) {
        if (call.input(index).rank() != 0)
            fail("Input {} must be a scalar, but has the shape {}.", index, call.input(index).dims());
    }
}

void evaluateSuppression(KernelCall &call)
{
    requireScalarLimits(call);
    Suppression how = {call.input(2).toInt(),
                       call.hasInput(3) ? floatInput(call, 3) : call.attribute<float>("iou_threshold")};
    if (call.hasInput(4))
        how.scoreThreshold = floatInput(call, 4);
    if (call.hasInput(5))
        how.softSigma = floatInput(call, 5);
    if (how.maxBoxes < 0)
        fail("The most boxes to keep cannot be {}.", how.maxBoxes);
    const std::vector<KeptBox> kept = suppressNonMaxima(call.input(0), call.input(1), how);
    const Dims dims = {call.node().attributeOr("pad_to_max_output_size", false) ? how.maxBoxes : std::ssize(kept)};
    Tensor indices = Tensor::zeros(DType::Int32, dims);
    Tensor scores = Tensor::zeros(DType::Float32, dims);
    for (size_t i = 0; i < kept.size(); ++i) {
        indices.mutableValues<int32_t>()[i] = static_cast<int32_t>(kept[i].index);
        scores.mutableValues<float>()[i] = kept[i].score;
    }
    call.setOutput(call.outputCount() - 1, Tensor::scalar(static_cast<int32_t>(kept.size())));
    call.setOutput(0, std::move(indices));
    if (call.outputCount() == 3)
        call.setOutput(1, cast(scores, call.input(1).dtype()));
}

int64_t detectionCount(const Node &node, int64_t perClass, int64_t total, int64_t classes)
{
    return node.attribute<bool>("pad_per_class") ? std::min(total, multiplyDims(perClass, classes)) : total;
}

void inferCombinedSuppression(InferCall &call)
{
    const Dims scores = dimsAtRank(call, 1, 3);
    const Dims dims = {scores[0], detectionCount(call.node(), dimFromValue(call, 2), dimFromValue(call, 3), scores[2])};
    setShapes(call, {joinDims(dims, {4}), dims, dims, {dims[0]}});
}

struct Detection {
    KeptBox box;
    int64_t label;
};

/// For one image, best first. `boxes` is [classes or 1, count, 4] and `scores` is [classes, count].
std::vector<Detection> detect(const Tensor &boxes, const Tensor &scores, const Suppression &how)
{
    std::vector<Detection> all;
    for (int64_t label = 0; label < scores.dim(0) && scores.size() > 0; ++label) {
        for (const KeptBox &box : suppressNonMaxima(rowOf(boxes, label % boxes.dim(0)), rowOf(scores, label), how))
            all.push_back({box, label});
    }
    std::ranges::stable_sort(all, std::greater(), [](const Detection &detection) { return detection.box.score; });
    return all;
}

void evaluateCombinedSuppression(KernelCall &call)
{
    requireScalarLimits(call);
    const Tensor scores = transpose(call.input(1), Dims{0, 2, 1});
    const Tensor boxes = transpose(call.input(0), Dims{0, 2, 1, 3});
    sameDims(boxes.dims(), {scores.dim(0), boxes.dim(1) == 1 ? 1 : scores.dim(1), scores.dim(2), 4});
    const Suppression how = {call.input(2).toInt(), floatInput(call, 4), floatInput(call, 5)};
    const int64_t most = detectionCount(call.node(), how.maxBoxes, call.input(3).toInt(), scores.dim(1));
    const Dims dims = {scores.dim(0), most};
    Tensors out = {Tensor::zeros(DType::Float32, joinDims(dims, {4})), Tensor::zeros(DType::Float32, dims),
                   Tensor::zeros(DType::Float32, dims), Tensor::zeros(DType::Int32, {dims[0]})};
    for (int64_t image = 0; image < dims[0]; ++image) {
        const Tensor own = rowOf(boxes, image);
        const std::vector<Detection> found = detect(own, rowOf(scores, image), how);
        const int64_t count = std::min(most, std::ssize(found));
        for (int64_t i = 0, place = image * most; i < count; ++i, ++place) {
            const auto &[box, label] = found[i];
            std::ranges::copy(own.values<float>().subspan((label % own.dim(0) * own.dim(1) + box.index) * 4, 4),
                              &out[0].mutableValues<float>()[place * 4]);
            out[1].mutableValues<float>()[place] = box.score;
            out[2].mutableValues<float>()[place] = static_cast<float>(label);
        }
        out[3].mutableValues<int32_t>()[image] = static_cast<int32_t>(count);
    }
    if (call.attribute<bool>("clip_boxes"))
        out[0] = clamp(out[0], Tensor::scalar(0.0F), Tensor::scalar(1.0F));
    setOutputs(call, std::move(out));
}

/// What the name of an op such as IRFFT2D says.
struct Transform {
    explicit Transform(const Node &node)
        : inverse(node.op.name().starts_with('I')), real(node.op.name().find('R') != std::string::npos),
          axes(node.op.name().ends_with("3D")   ? 3
               : node.op.name().ends_with("2D") ? 2
                                                : 1)
    {
    }

    bool inverse;
    bool real;
    int axes;
};

void inferTransform(InferCall &call)
{
    const Transform transform(call.node());
    inferSameShape(call);
    if (!transform.real || !haveRanks(call, 1))
        return;
    const Shape spelled = call.shapeFromValue(1);
    Dims lengths = spelled.rank() == transform.axes ? spelled.dims() : Dims(transform.axes, unknownDim);
    if (!transform.inverse && lengths.back() > 0)
        lengths.back() = lengths.back() / 2 + 1;
    call.setShape(0, joinDims(subDims(call.shape(0).dims(), 0, call.shape(0).rank() - transform.axes), lengths));
}

Tensor evaluateTransform(KernelCall &call)
{
    const Transform transform(call.node());
    Tensor x = call.input(0);
    const Dims given = dimsFrom(x.dims(), x.rank() - transform.axes);
    const Dims lengths = transform.real ? vectorOf(call, 1) : given;
    sameDim(rankOf(lengths), transform.axes);
    for (int i = 0; i < transform.axes; ++i) {
        const int axis = i - transform.axes;
        const bool halved = transform.real && axis == -1;
        const int64_t half = lengths[i] > 0 ? lengths[i] / 2 + 1 : 0;
        if (given[i] != 0 && given[i] < (halved && transform.inverse ? half : lengths[i]))
            fail("An input of shape {} is too short for a transform of length {}.", call.input(0).dims(), lengths[i]);
        if (halved && transform.inverse)
            x = inverseRealFourier(x, axis, lengths[i]);
        else
            x = sliceAxis(fourier(x, axis, lengths[i], transform.inverse), axis, 0, halved ? half : lengths[i]);
    }
    return cast(x, call.attribute<DType>(transform.real && transform.inverse ? "Treal" : "Tcomplex"));
}

} // namespace

void inferResize(InferCall &call)
{
    const Dims image = dimsAtRank(call, 0, 4);
    const Dims size = spelledSize(call, 1);
    call.setShape(0, Dims{image[0], size[0], size[1], image[3]});
}

void addSignalOps(OpRegistry &ops)
{
    const Family family(ops, Category::Network);
    family.add({"ResizeNearestNeighbor"}, inferResize, evaluateResize<Sampling::Nearest>);
    family.add({"ResizeBilinear"}, inferResize, evaluateResize<Sampling::Linear>);
    family.add({"ResizeBicubic"}, inferResize, evaluateResize<Sampling::Cubic>);
    family.add({"CropAndResize"}, inferCropAndResize, evaluateCropAndResize);
    family.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
                "NonMaxSuppressionV5"},
               inferSuppression, evaluateSuppression);
    family.add({"CombinedNonMaxSuppression"}, inferCombinedSuppression, evaluateCombinedSuppression);

    Family(ops, Category::Math)
        .add({"FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D", "RFFT", "RFFT2D", "RFFT3D", "IRFFT", "IRFFT2D",
              "IRFFT3D"},
             inferTransform, evaluateTransform);
}

} // namespace switchyard::tensorflow_ops
