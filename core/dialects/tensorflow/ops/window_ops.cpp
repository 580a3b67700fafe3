#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/convolution.h"
#include "core/tensor/indexing.h"
#include "core/tensor/pooling.h"
#include "core/tensor/rearrange.h"

namespace switchyard::tensorflow_ops {
namespace {

int rankOfImages(const Node &node)
{
    return node.op.name().find("3D") != std::string::npos ? 5 : 4;
}

/// From the node's data format to channels last, and back.
Dims channelsLast(const Node &node, const Dims &dims)
{
    requireRank(dims, rankOfImages(node), "An image");
    return hasChannelsFirst(node) ? transposedDims(dims, movingAxis(rankOf(dims), 1, -1)) : dims;
}

Dims imageDims(const InferCall &call, int index)
{
    return channelsLast(call.node(), dimsAtRank(call, index, rankOfImages(call.node())));
}

Tensor imageInput(const KernelCall &call, int index)
{
    const Tensor &image = call.input(index);
    requireRank(image.dims(), rankOfImages(call.node()), "An image");
    return hasChannelsFirst(call.node()) ? moveAxis(image, 1, -1) : image;
}

void setImageShape(InferCall &call, const Dims &dims)
{
    call.setShape(0, hasChannelsFirst(call.node()) ? transposedDims(dims, movingAxis(rankOf(dims), -1, 1)) : dims);
}

Tensor inOwnFormat(const KernelCall &call, const Tensor &image)
{
    return hasChannelsFirst(call.node()) ? moveAxis(image, -1, 1) : image;
}

/// The spatial part of a list that has an entry for every axis. The others must be `neutral`.
Dims spatialPart(const Node &node, std::span<const int64_t> values, int64_t neutral = 1)
{
    if (std::ssize(values) != rankOfImages(node))
        fail("A window needs {} sizes, strides and dilations, not {}.", rankOfImages(node), values.size());
    const Dims all = channelsLast(node, toDims(values));
    if (all.front() != neutral || all.back() != neutral)
        failUnable("A window that moves over the batch or the channels is not supported.");
    return subDims(all, 1, rankOf(all) - 1);
}

Dims explicitPadding(const Node &node, int side)
{
    Ints counts(rankOfImages(node), 0);
    if (node.attribute<std::string>("padding") == "EXPLICIT") {
        const Ints &pairs = node.attribute<Ints>("explicit_paddings");
        if (pairs.size() != 2 * counts.size())
            fail("Explicit padding needs {} numbers, not {}.", 2 * counts.size(), pairs.size());
        for (size_t axis = 0; axis < counts.size(); ++axis)
            counts[axis] = pairs[2 * axis + side];
    }
    return spatialPart(node, counts, 0);
}

Window windowOf(const Node &node, const Dims &image, const Dims &sizes, std::span<const int64_t> allStrides)
{
    const auto &padding = node.attribute<std::string>("padding");
    if (padding != "SAME" && padding != "VALID" && padding != "EXPLICIT")
        fail("The padding must be SAME, VALID or EXPLICIT.");
    const Dims strides = spatialPart(node, allStrides);
    const Ints none(rankOfImages(node), 1);
    const Dims dilations = spatialPart(node, node.attributeOr("dilations", node.attributeOr("rates", none)));
    const Dims before = explicitPadding(node, 0);
    const Dims after = explicitPadding(node, 1);
    Window window;
    for (size_t i = 0; i < strides.size(); ++i) {
        window.axes.push_back({image[i + 1], sizes[i], strides[i], dilations[i], before[i], after[i]});
        window.axes.back().place(padding == "SAME" ? Padding::SameUpper : Padding::Explicit);
    }
    return window;
}

Window filterWindow(const Node &node, const Dims &image, const Dims &filter)
{
    requireRank(filter, rankOfImages(node), "The filter");
    return windowOf(node, image, filter, node.attribute<Ints>("strides"));
}

/// A depthwise filter is [..., channels, multiplier], which is a group for each channel.
Dims groupedFilterDims(const Node &node, const Dims &filter, int64_t channels)
{
    requireRank(filter, rankOfImages(node), "The filter");
    const bool isDepthwise = node.op.name().starts_with("Depthwise");
    return isDepthwise ? Dims{filter[0], filter[1], 1, multiplyDims(sameDim(filter[2], channels), filter[3])} : filter;
}

int64_t groupsOf(const Dims &image, const Dims &filter)
{
    return groupCount(image.back(), filter[filter.size() - 2], filter.back());
}

void inferConvolution(InferCall &call)
{
    const Node &node = call.node();
    const Dims image = imageDims(call, 0);
    const Dims filter = groupedFilterDims(node, dimsAtRank(call, 1, rankOfImages(node)), image.back());
    setImageShape(call, filterWindow(node, image, filter).outputDims(image[0], filter.back()));
}

Tensor evaluateConvolution(KernelCall &call)
{
    const Tensor x = imageInput(call, 0);
    const Tensor filter = call.input(1).reshaped(groupedFilterDims(call.node(), call.input(1).dims(), x.dim(-1)));
    return inOwnFormat(call, convolve(x, filter, filterWindow(call.node(), x.dims(), filter.dims())));
}

/// The sizes are those of the whole image, or for Conv2DBackpropInput perhaps only its height and width.
Dims backpropInputDims(const Node &node, const Dims &sizes, const Dims &filter, const Dims &gradient)
{
    if (sizes.size() == 2 && rankOf(filter) == 4)
        return {gradient[0], sizes[0], sizes[1], filter[2]};
    const Dims image = channelsLast(node, sizes);
    return withDim(image, 0, sameDim(image[0], gradient[0]));
}

void inferBackpropInput(InferCall &call)
{
    const int rank = rankOfImages(call.node());
    const Shape sizes = call.shapeFromValue(0);
    setImageShape(call, backpropInputDims(call.node(), sizes.hasRank() ? sizes.dims() : Dims(rank, unknownDim),
                                          dimsAtRank(call, 1, rank), imageDims(call, 2)));
}

Tensor evaluateBackpropInput(KernelCall &call)
{
    const Node &node = call.node();
    const Tensor gradient = imageInput(call, 2);
    const Dims sizes = vectorOf(call, 0);
    elementCount(sizes);
    const Dims image = backpropInputDims(node, sizes, call.input(1).dims(), gradient.dims());
    const Tensor filter = call.input(1).reshaped(groupedFilterDims(node, call.input(1).dims(), image.back()));
    return inOwnFormat(call, convolveTransposed(gradient, filter, filterWindow(node, image, filter.dims()),
                                                groupsOf(image, filter.dims())));
}

Tensor evaluateBackpropFilter(KernelCall &call)
{
    const Tensor x = imageInput(call, 0);
    const Dims sizes = vectorOf(call, 1);
    elementCount(sizes);
    const Dims filter = groupedFilterDims(call.node(), sizes, x.dim(-1));
    const Window window = filterWindow(call.node(), x.dims(), filter);
    return filterGradient(x, imageInput(call, 2), window, groupsOf(x.dims(), filter)).reshaped(sizes);
}

template <int input>
void inferSpelledImage(InferCall &call)
{
    const Shape spelled = call.shapeFromValue(input);
    call.setShape(0, spelled.hasRank() ? spelled : Shape::ofRank(rankOfImages(call.node())));
}

Window poolWindow(const Node &node, const Dims &image, std::span<const int64_t> sizes, std::span<const int64_t> strides)
{
    if (std::ranges::count(sizes, unknownDim) > 0)
        fail("The size of a window must be positive.");
    return windowOf(node, image, spatialPart(node, sizes), strides);
}

Window poolWindow(const Node &node, const Dims &image)
{
    return poolWindow(node, image, node.attribute<Ints>(node.findAttribute("ksizes") ? "ksizes" : "ksize"),
                      node.attribute<Ints>("strides"));
}

/// The V2 forms take the sizes and the strides as their last two inputs.
Window poolWindow(const KernelCall &call, const Dims &image)
{
    if (!call.node().op.name().ends_with("V2"))
        return poolWindow(call.node(), image);
    return poolWindow(call.node(), image, vectorOf(call, call.inputCount() - 2), vectorOf(call, call.inputCount() - 1));
}

void inferPool(InferCall &call)
{
    const Dims image = imageDims(call, 0);
    setImageShape(call, poolWindow(call.node(), image).outputDims(image[0], image.back()));
    call.setShape(1, call.output(0).shape);
}

void inferMaxPoolV2(InferCall &call)
{
    const Dims image = imageDims(call, 0);
    const std::optional<Dims> sizes = knownInts(call, 1);
    const std::optional<Dims> strides = knownInts(call, 2);
    setImageShape(call, sizes && strides
                            ? poolWindow(call.node(), image, *sizes, *strides).outputDims(image[0], image[3])
                            : Dims{image[0], unknownDim, unknownDim, unknownDim});
}

void evaluateMaxPoolWithArgmax(KernelCall &call)
{
    const Tensor x = imageInput(call, 0);
    const Window window = poolWindow(call, x.dims());
    Tensor sources = maxPoolSources(x, window);
    if (!call.attribute<bool>("include_batch_in_index"))
        sources = apply(Binary::FloorMod, sources, Tensor::scalar(AxisView(x.dims(), 0).inner));
    call.setOutput(0, maxPool(x, window));
    call.setOutput(1, cast(sources, call.attribute<DType>("Targmax")));
}

Tensor evaluateMaxPoolGrad(KernelCall &call)
{
    const Tensor x = imageInput(call, 0);
    const Tensor gradient = imageInput(call, 2);
    const Tensor sources = maxPoolSources(x, poolWindow(call, x.dims()));
    sameDims(sources.dims(), gradient.dims());
    return inOwnFormat(call, scatterRows(Tensor::zeros(gradient.dtype(), x.dims()), sources.values<int64_t>(), 1,
                                         gradient, Binary::Add));
}

Tensor evaluateAveragePoolGrad(KernelCall &call)
{
    const Dims image = channelsLast(call.node(), vectorOf(call, 0));
    elementCount(image);
    const Tensor result = averagePoolGradient(imageInput(call, 1), poolWindow(call, image));
    sameDims(result.dims(), image);
    return inOwnFormat(call, result);
}

void inferPatches(InferCall &call)
{
    const Dims image = imageDims(call, 0);
    const Window window = poolWindow(call.node(), image);
    call.setShape(0,
                  window.outputDims(image[0], multiplyDims(productOfDims(window.each(&WindowAxis::size)), image[3])));
}

} // namespace

void addWindowOps(OpRegistry &ops)
{
    const Family family(ops, Category::Network);

    family.add({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, inferConvolution, evaluateConvolution);
    family.add({"Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"},
               inferBackpropInput, evaluateBackpropInput);
    family.add({"Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter"},
               inferSpelledImage<1>, evaluateBackpropFilter);
    family.add({"ExtractImagePatches"}, inferPatches, [](KernelCall &call) {
        const Tensor x = imageInput(call, 0);
        return extractPatches(x, poolWindow(call, x.dims()));
    });

    const auto evaluateMaxPool = [](KernelCall &call) {
        const Tensor x = imageInput(call, 0);
        return inOwnFormat(call, maxPool(x, poolWindow(call, x.dims())));
    };
    family.add({"MaxPool", "MaxPool3D"}, inferPool, evaluateMaxPool);
    family.add({"MaxPoolV2"}, inferMaxPoolV2, evaluateMaxPool);
    family.add({"MaxPoolWithArgmax"}, inferPool, evaluateMaxPoolWithArgmax);
    family.add({"AvgPool", "AvgPool3D"}, inferPool, [](KernelCall &call) {
        const Tensor x = imageInput(call, 0);
        return inOwnFormat(call, averagePool(x, poolWindow(call, x.dims())));
    });
    const auto inferSameImage = [](InferCall &call) { setImageShape(call, imageDims(call, 0)); };
    family.add({"MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad"}, inferSameImage, evaluateMaxPoolGrad);
    family.add({"AvgPoolGrad", "AvgPool3DGrad"}, inferSpelledImage<0>, evaluateAveragePoolGrad);
    const auto inferImage = [](InferCall &call) { return imageDims(call, 0); };
    family.add({"LRN"}, inferImage, [](KernelCall &call) {
        const auto radius = call.attribute<int64_t>("depth_radius");
        return normalizeLocalResponse(imageInput(call, 0), -1,
                                      {radius, radius, call.attribute<float>("bias"), call.attribute<float>("alpha"),
                                       call.attribute<float>("beta")});
    });
}

} // namespace switchyard::tensorflow_ops
