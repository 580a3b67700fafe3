// Products, convolutions, pools and resizing. Images have their channels last.

#include "core/dialects/onnx/building/products.h"
#include "core/dialects/tensorflow/lowering/borrowed_rule.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/ops/sizes/probing.h"
#include "core/support/inability.h"
#include "core/tensor/fail.h"

namespace switchyard::tflite {

using namespace lowering;

namespace {

using enum Definition::Kind;

Term withRank(Term x, int rank)
{
    if (!x.shape().hasRank()) {
        Pieces dims;
        for (int axis = 0; axis < rank; ++axis)
            dims.emplace_back(dimOf(x, axis));
        return reshape(x, dims);
    }
    if (x.rank() != rank)
        math::fail("An input has the rank {}, and must have {}.", x.rank(), rank);
    return x;
}

Term withBias(Term x, Term bias)
{
    return bias ? x + bias : x;
}

/// The option `name` for each spatial axis, as in "stride_h" and "stride_w".
Ints alongSpace(C c, const std::string &name, int count = 2)
{
    Ints numbers;
    for (const char axis : std::string_view("dhw").substr(3 - count))
        numbers.push_back(c.attribute<int64_t>(name + "_" + axis));
    if (std::ranges::min(numbers) < 1)
        math::fail("Each {} must be at least 1.", name);
    return numbers;
}

/// The same as TensorFlow has it, with entries for the batch and the channels.
Ints alongAll(C c, const std::string &name, int count = 2)
{
    Ints numbers = alongSpace(c, name, count);
    numbers.insert(numbers.begin(), 1);
    numbers.push_back(1);
    return numbers;
}

Attributes windowOf(C c, int count = 2)
{
    return {{"padding", c.attribute<std::string>("padding")}, {"strides", alongAll(c, "stride", count)}};
}

/// `filter` is [outputs, inputs of a group, height, width]. The bias goes into the Conv, where runtimes look for it
/// when they choose an integer kernel.
Term convolve(C c, Term filter)
{
    Term image = channelsFirst(withRank(c[0], 4));
    const int64_t inferred = image.shape().dim(1);
    const int64_t channels = inferred == unknownDim ? c.node().attributeOr(channelsAttribute, unknownDim) : inferred;
    if (!filter.shape().isFullyKnown() || channels == unknownDim)
        throw Error("the size of its filter or the number of its channels is not known", giveShapes);
    const Dims dims = filter.shape().dims();
    if (dims[1] == 0 || channels % dims[1] != 0)
        math::fail("A filter for {} channels does not suit an image with {}.", dims[1], channels);
    const Ints strides = alongSpace(c, "stride");
    const Ints dilations = alongSpace(c, "dilation");
    Attributes attributes = {{"kernel_shape", Ints{dims[2], dims[3]}},
                             {"strides", strides},
                             {"dilations", dilations},
                             {"group", channels / dims[1]}};
    if (c.attribute<std::string>("padding") == "SAME") {
        Pieces totals;
        for (const int axis : {0, 1}) {
            const Term reach = image.integer((dims[axis + 2] - 1) * dilations[axis]);
            const Term stride = image.integer(strides[axis]);
            totals.emplace_back(strides[axis] == 1 ? reach
                                                   : maximum(reach - floorMod(dimOf(image, axis + 2) - 1, stride), 0));
        }
        const Term total = joined(image, totals);
        if (const Tensor *known = joined(image, {total / 2, total - total / 2}).constant())
            attributes.set("pads", Ints(known->values<int64_t>().begin(), known->values<int64_t>().end()));
        else
            image = pad(image, {0, 0, total / 2}, {0, 0, total - total / 2});
    }
    const Term bias = c.bias(2, 0, 1);
    return channelsLast(op("Conv", {image, filter, bias ? flattened(bias) : bias}, attributes));
}

Term transposeConvolve(C c, Term sizes, Term filter, Term image)
{
    return asTensorFlow("Conv2DBackpropInput", {sizes, transpose(withRank(filter, 4), {1, 2, 0, 3}), image},
                        windowOf(c))[0];
}

/// TFLite does not check that a convolution of the result would have the image's size, and reads past its buffers if
/// not.
void requireFittingResult(C c)
{
    const Tensor *sizes = c.raw(0).constant();
    if (!sizes || sizes->size() != 4 || c.raw(1).shape().rank() != 4 || c.raw(2).shape().rank() != 4)
        return;
    for (const int axis : {1, 2}) {
        const int64_t stride = alongSpace(c, "stride")[axis - 1];
        const int64_t window = c.attribute<std::string>("padding") == "SAME" ? 1 : c.raw(1).shape().dim(axis);
        const int64_t given = c.raw(2).shape().dim(axis);
        const int64_t wanted = sizes->toInts()[axis];
        if (window != unknownDim && given != unknownDim && (wanted - window + stride) / stride != given)
            throw Inability(
                fmt::format("a size of {} in its result does not suit one of {} in its image", wanted, given));
    }
}

/// MediaPipe's custom op, which works out the size of its result.
Term transposeConvolveWithBias(C c)
{
    const Term image = withRank(c[0], 4);
    const Term filter = withRank(c[1], 4);
    const Term strides = image.ints({alongSpace(c, "stride")[0], alongSpace(c, "stride")[1]});
    const Term sizes = joined(image, {dimOf(image, 1), dimOf(image, 2)});
    const Term window = joined(image, {dimOf(filter, 1), dimOf(filter, 2)});
    Term result = (sizes - 1) * strides + window;
    if (c.attribute<std::string>("padding") == "SAME")
        result = result - maximum(window - floorMod(sizes - 1, strides) - 1, 0);
    return transposeConvolve(c, narrowed(result, DType::Int32), filter, image) + c[2];
}

Attributes volumeWindowOf(C c)
{
    Attributes attributes = windowOf(c, 3);
    attributes.set("dilations", alongAll(c, "dilation", 3));
    return attributes;
}

Term pooled(C c, std::string_view name, Term image)
{
    Attributes attributes = windowOf(c);
    attributes.set("ksize", alongAll(c, "filter"));
    const Term result = asTensorFlow(name, {image}, attributes)[0];
    // Padding by amounts that only a run knows would hide these two.
    result.builder().refine(result, Dims{image.shape().dim(0), unknownDim, unknownDim, image.shape().dim(3)});
    return result;
}

/// The weights are [outputs, inputs], and the input is cut into rows of that length.
Term fullyConnected(C c)
{
    if (c.node().findAttribute("weights_format"))
        throw Inability("its weights are shuffled");
    Term x = c[0];
    const Term weights = withRank(c.weights(1), 2);
    const Term bias = c.bias(2, 0, 1);
    if (c.flag("keep_num_dims") && x.shape().rank() != 2)
        return withBias(multiplied(x, transpose(weights, {1, 0})), bias);
    if (x.shape().rank() != 2 || x.shape().dim(1) != weights.shape().dim(1))
        x = reshape(x, {-1, dimOf(weights, 1)});
    return op("Gemm", {x, weights, bias}, {{"transB", 1}});
}

Term batchMatMul(C c)
{
    const auto operand = [&c](int index, std::string_view adjoint) {
        return c.flag(adjoint) ? moveAxis(c[index], -1, -2) : c[index];
    };
    return multiplied(operand(0, "adj_x"), operand(1, "adj_y"));
}

Term l2Normalization(C c)
{
    constexpr double leastNorm = 1e-6;
    return c[0] / maximum(op("Sqrt", {reduce("ReduceSum", c[0] * c[0], {-1}, true)}), leastNorm);
}

Term localResponse(C c)
{
    Attributes attributes = c.node().attributes;
    attributes.set("depth_radius", c.number("radius"));
    return asTensorFlow("LRN", {c[0]}, attributes)[0];
}

Term resized(C c, std::string_view name)
{
    if (c.flag("align_corners") && c.flag("half_pixel_centers"))
        throw Inability("it both aligns corners and has half-pixel centres");
    return asTensorFlow(name, c.inputs(), c.node().attributes)[0];
}

} // namespace

void addLayerOps(Definitions &all)
{
    all.begin(Category::Network, Computes);
    const auto addWindow = [&all](std::string_view name, std::string_view inputs, Term (*build)(C)) {
        all.add(name, inputs, build).inferSizes = probeSteppedSizes;
    };
    addWindow("CONV_2D", "x filter bias?", [](C c) { return convolve(c, channelsFirst(withRank(c.weights(1), 4))); });
    addWindow("DEPTHWISE_CONV_2D", "x filter bias?",
              [](C c) { return convolve(c, transpose(withRank(c.weights(1), 4), {3, 0, 1, 2})); });
    addWindow("CONV_3D", "x filter bias?",
              [](C c) { return withBias(asTensorFlow("Conv3D", {c[0], c[1]}, volumeWindowOf(c))[0], c[2]); });
    all.add("TRANSPOSE_CONV", "output_shape filter x bias?", [](C c) {
        requireFittingResult(c);
        return withBias(transposeConvolve(c, c[0], c.weights(1, 2), c[2]), c.bias(3, 2, 1));
    });
    all.add("CONV_3D_TRANSPOSE", "output_shape filter x bias?", [](C c) {
        return withBias(asTensorFlow("Conv3DBackpropInputV2", {c[0], c[1], c[2]}, volumeWindowOf(c))[0], c[3]);
    });
    addWindow("Convolution2DTransposeBias", "x filter bias", transposeConvolveWithBias);
    addWindow("MAX_POOL_2D", "x", [](C c) { return pooled(c, "MaxPool", c[0]); });
    addWindow("AVERAGE_POOL_2D", "x", [](C c) { return pooled(c, "AvgPool", c[0]); });
    addWindow("L2_POOL_2D", "x", [](C c) { return op("Sqrt", {pooled(c, "AvgPool", c[0] * c[0])}); });
    addWindow("FULLY_CONNECTED", "x weights bias?", fullyConnected);
    all.add("BATCH_MATMUL", "x y", batchMatMul);
    all.add("L2_NORMALIZATION", "x", l2Normalization);
    all.add("LOCAL_RESPONSE_NORMALIZATION", "x", localResponse);
    all.add("RESIZE_BILINEAR", "x size", [](C c) { return resized(c, "ResizeBilinear"); });
    all.add("RESIZE_NEAREST_NEIGHBOR", "x size", [](C c) { return resized(c, "ResizeNearestNeighbor"); });
}

} // namespace switchyard::tflite
