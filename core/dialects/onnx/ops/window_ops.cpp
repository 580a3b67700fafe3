// Convolutions and pools. ONNX has the channels first, and most of our mathematics has them last.

#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/convolution.h"
#include "core/tensor/indexing.h"
#include "core/tensor/planar_convolution.h"
#include "core/tensor/pooling.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::onnx_ops {
namespace {

Padding paddingOf(const Node &node)
{
    const std::string mode = textOr(node, "auto_pad", "NOTSET");
    return mode == "SAME_UPPER" ? Padding::SameUpper : mode == "SAME_LOWER" ? Padding::SameLower : Padding::Explicit;
}

/// With a window below the stride, SAME may need less than no padding. TensorFlow then pads by nothing, but ONNX
/// Runtime crops the input at both ends, and for a convolution by one place less than for a pool.
void cropForSame(WindowAxis &axis, Padding padding, bool isPool)
{
    if (padding == Padding::Explicit || axis.output <= 0 || axis.size == unknownDim || axis.dilation > 1)
        return;
    const int64_t total = addDims((axis.output - 1) * axis.stride, axis.size) - axis.input + (isPool ? 0 : 1);
    if (total >= 0)
        return;
    axis.before = (padding == Padding::SameUpper ? total : total + 1) / 2;
    axis.after = total - axis.before;
}

Window windowOf(const Node &node, const Dims &image, const Dims &sizes)
{
    const size_t count = sizes.size();
    requireRank(image, rankOf(sizes) + 2, "The input");
    const Dims strides = settingsOf(node, "strides", count, 1);
    const Dims dilations = settingsOf(node, "dilations", count, 1);
    const Dims pads = settingsOf(node, "pads", 2 * count, 0);
    const bool isPool = node.op.name().ends_with("Pool");
    Window window;
    for (size_t i = 0; i < count; ++i) {
        window.axes.push_back({image[i + 2], sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
        WindowAxis &axis = window.axes.back();
        // Runtimes divide toward zero, so a pool that is a little larger than its input still has one place.
        const bool overhangs = isPool && axis.size > 0 && axis.dilation > 0
                               && addDims(axis.input, addDims(axis.before, axis.after)) < axis.extent();
        axis.place(paddingOf(node), intOr(node, "ceil_mode", 0) != 0 || overhangs);
        cropForSame(axis, paddingOf(node), isPool);
    }
    return window;
}

/// The ranks of the image and the filter are equal, so either gives the other.
int convolutionRank(const InferCall &call, int filterInput)
{
    return std::max(call.shape(0).rank(), call.shape(filterInput).rank());
}

template <int filterInput>
void inferConvolution(InferCall &call)
{
    const int rank = convolutionRank(call, filterInput);
    if (rank < 0)
        return;
    const Dims image = dimsAtRank(call, 0, rank);
    const Dims filter = dimsAtRank(call, filterInput, rank);
    const Window window = windowOf(call.node(), image, dimsFrom(filter, 2));
    call.setShape(0, joinDims({image[0], filter[0]}, window.each(&WindowAxis::output)));
}

Tensor convolution(const Node &node, const Tensor &x, const Tensor &filter, const Tensor &bias)
{
    const Window window = windowOf(node, x.dims(), dimsFrom(filter.dims(), 2));
    if (const int64_t groups = intOr(node, "group", 1); groups != groupCount(x.dim(1), filter.dim(1), filter.dim(0)))
        fail("A filter of shape {} does not make {} groups of an input of shape {}.", filter.dims(), groups, x.dims());
    return convolvePlanes(x, filter, bias, window);
}

/// A scale or a zero point that is one number, or one for each place along an axis of `x`.
Tensor spreadAlong(const Tensor &values, const Tensor &x, int axis)
{
    return !values ? values : values.size() == 1 ? values.reshaped({}) : alongAxis(values, x, axis);
}

Tensor integerConvolution(const Node &node, const Tensor &x, const Tensor &zeroX, const Tensor &filter,
                          const Tensor &zeroFilter, const Tensor &bias)
{
    return convolution(node, lessZeroPoint(x, zeroX), lessZeroPoint(filter, spreadAlong(zeroFilter, filter, 0)), bias);
}

void evaluateQuantizedConvolution(KernelCall &call)
{
    const Tensor sums = integerConvolution(call.node(), call.input(0), call.input(2), call.input(3), call.input(5),
                                           optionalInput(call, 8));
    const Tensor scale = scalarInput(call, 1) * spreadAlong(call.input(4), sums, 1);
    call.setOutput(0, quantize(cast(sums, DType::Float32) * scale, scalarInput(call, 6), scalarInput(call, 7),
                               call.input(7).dtype()));
}

/// The window of the convolution that a ConvTranspose undoes, so its `input` is the size of our result.
Window transposedWindow(const Node &node, const Dims &image, const Dims &sizes)
{
    Window window = windowOf(node, Dims(image.size(), unknownDim), sizes);
    const Dims extras = settingsOf(node, "output_padding", sizes.size(), 0);
    const Dims asked = intsOr(node, "output_shape", {});
    const Padding padding = paddingOf(node);
    for (int i = 0; i < rankOf(sizes); ++i) {
        WindowAxis &axis = window.axes[i];
        axis.output = image[i + 2];
        if (axis.output == 0 || extras[i] < 0)
            fail("An input of shape {} cannot be given the output padding {}.", image, extras[i]);
        const int64_t starts = axis.output == unknownDim ? unknownDim : multiplyDims(axis.output - 1, axis.stride);
        const int64_t reach = addDims(addDims(starts, axis.extent()), extras[i]);
        if (asked.empty() && padding == Padding::Explicit) {
            axis.input = reach == unknownDim ? unknownDim : paddedDims({reach}, {-axis.before}, {-axis.after})[0];
            continue;
        }
        // SAME only ever cuts, so a filter that is narrower than the stride leaves the result short.
        axis.input = asked.empty() ? std::min(multiplyDims(axis.output, axis.stride), reach)
                                   : dimsFrom(asked, rankOf(asked) - rankOf(sizes))[i];
        const int64_t total = std::max<int64_t>(reach - std::max<int64_t>(axis.input, 0), 0);
        axis.before = padding == Padding::SameUpper ? total / 2 : total - total / 2;
    }
    return window;
}

void inferTransposedConvolution(InferCall &call)
{
    const int rank = convolutionRank(call, 1);
    if (rank < 0)
        return;
    const Dims image = dimsAtRank(call, 0, rank);
    const Dims filter = dimsAtRank(call, 1, rank);
    const Window window = transposedWindow(call.node(), image, dimsFrom(filter, 2));
    call.setShape(0, joinDims({image[0], multiplyDims(filter[1], intOr(call.node(), "group", 1))},
                              window.each(&WindowAxis::input)));
}

void evaluateTransposedConvolution(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor &filter = call.input(1);
    const Window window = transposedWindow(call.node(), x.dims(), dimsFrom(filter.dims(), 2));
    const Tensor result =
        convolveTransposed(moveAxis(x, 1, -1), transpose(filter, joinDims(axisRange(2, filter.rank()), {1, 0})), window,
                           intOr(call.node(), "group", 1));
    call.setOutput(0, moveAxis(call.hasInput(2) ? result + alongAxis(call.input(2), result, -1) : result, -1, 1));
}

void addConvolutions(const Family &family)
{
    family.add({"Conv"}, 1, likeInput, inferConvolution<1>, [](KernelCall &call) {
        call.setOutput(0, convolution(call.node(), call.input(0), call.input(1), optionalInput(call, 2)));
    });
    family.add({"ConvInteger"}, 10, DType::Int32, inferConvolution<1>, [](KernelCall &call) {
        call.setOutput(0, integerConvolution(call.node(), call.input(0), optionalInput(call, 2), call.input(1),
                                             optionalInput(call, 3), {}));
    });
    family.add(
        {"QLinearConv"}, 10, likeInput,
        [](InferCall &call) {
            call.output(0).dtype = call.dtype(7);
            inferConvolution<3>(call);
        },
        evaluateQuantizedConvolution);
    family.add({"ConvTranspose"}, 1, likeInput, inferTransposedConvolution, evaluateTransposedConvolution);
}

Dims poolSizes(const Node &node)
{
    const Dims sizes = toDims(node.attribute<Ints>("kernel_shape"));
    elementCount(sizes);
    return sizes;
}

void inferPool(InferCall &call)
{
    call.output(1).dtype = DType::Int64;
    const Dims sizes = poolSizes(call.node());
    const Dims image = dimsAtRank(call, 0, rankOf(sizes) + 2);
    Dims dims = {image[0], image[1]};
    // ONNX Runtime leaves the dilation out when it pads for SAME, and so gets another size than the specification.
    for (const Window window = windowOf(call.node(), image, sizes); const WindowAxis &axis : window.axes)
        dims.push_back(paddingOf(call.node()) != Padding::Explicit && axis.dilation > 1 ? unknownDim : axis.output);
    setShapes(call, {dims, dims});
}

/// For each element of an image with its channels last, the index that MaxPool reports for it.
Tensor reportedIndices(const Node &node, const Dims &image)
{
    const Tensor indices = iota(elementCount(image));
    if (intOr(node, "storage_order", 0) == 0)
        return moveAxis(indices.reshaped(image), 1, -1);
    Dims reversed = axisRange(0, rankOf(image));
    std::reverse(reversed.begin() + 2, reversed.end());
    return moveAxis(transpose(indices.reshaped(transposedDims(image, reversed)), reversed), 1, -1);
}

void evaluateMaxPool(KernelCall &call)
{
    const Dims &image = call.input(0).dims();
    const Window window = windowOf(call.node(), image, poolSizes(call.node()));
    const Tensor x = moveAxis(call.input(0), 1, -1);
    call.setOutput(0, moveAxis(maxPool(x, window), -1, 1));
    if (call.outputCount() > 1) {
        const Tensor indices = reportedIndices(call.node(), image).reshaped({x.size()});
        call.setOutput(1, moveAxis(gather(indices, maxPoolSources(x, window)), -1, 1));
    }
}

/// The shape of the image that a pool came from, unless the pool dropped its last places.
Dims unpooledDims(const Node &node, const Dims &dims)
{
    const Window window = transposedWindow(node, dims, poolSizes(node));
    return joinDims(subDims(dims, 0, 2), window.each(&WindowAxis::input));
}

void inferMaxUnpool(InferCall &call)
{
    const Dims dims = dimsAtRank(call, 0, rankOf(poolSizes(call.node())) + 2);
    call.setShape(0, call.hasInput(2) ? call.shapeFromValue(2) : Shape(unpooledDims(call.node(), dims)));
}

void evaluateMaxUnpool(KernelCall &call)
{
    const Tensor &x = call.input(0);
    sameDims(x.dims(), call.input(1).dims());
    const Dims dims = unpooledDims(call.node(), x.dims());
    // ONNX's reference counts the indices in the smaller image and pads it, and ONNX Runtime counts them in the larger.
    if (call.hasInput(2) && vectorOf(call, 2) != dims)
        failUnable("Runtimes disagree on unpooling to the shape {}, where the window gives {}.", vectorOf(call, 2),
                   dims);
    const Tensor zeros = Tensor::zeros(x.dtype(), {elementCount(dims)});
    call.setOutput(0, scatter(zeros, call.input(1), x).reshaped(dims));
}

template <class Sum>
Tensor lpNorm(const KernelCall &call, const Tensor &x, Sum sum)
{
    const auto p = static_cast<double>(intOr(call.node(), "p", 2));
    return cast(apply(Binary::Power, sum(apply(Binary::Power, apply(Unary::Abs, widened(x)), p)), 1 / p), x.dtype());
}

Dims spatialAxes(const Dims &image)
{
    requireRankAtLeast(image, 2, "The input");
    return axisRange(2, rankOf(image));
}

void inferGlobalPool(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setShape(0, reducedDims(call.shape(0).dims(), spatialAxes(call.shape(0).dims()), true));
}

template <Reduction reduction>
Tensor globalPool(const Tensor &x)
{
    return reduce(reduction, x, spatialAxes(x.dims()), true);
}

void addPools(const Family &family)
{
    family.add({"MaxPool"}, 1, likeInput, inferPool, evaluateMaxPool);
    family.add({"MaxUnpool"}, 9, likeInput, inferMaxUnpool, evaluateMaxUnpool);
    family.add({"AveragePool"}, 1, likeInput, inferPool, [](KernelCall &call) {
        const Window window = windowOf(call.node(), call.input(0).dims(), poolSizes(call.node()));
        const bool countPadding = intOr(call.node(), "count_include_pad", 0) != 0;
        call.setOutput(0, moveAxis(averagePool(moveAxis(call.input(0), 1, -1), window, countPadding), -1, 1));
    });
    family.add({"LpPool"}, 2, likeInput, inferPool, [](KernelCall &call) {
        const Window window = windowOf(call.node(), call.input(0).dims(), poolSizes(call.node()));
        const auto sum = [&window](const Tensor &x) { return sumPool(x, window); };
        call.setOutput(0, moveAxis(lpNorm(call, moveAxis(call.input(0), 1, -1), sum), -1, 1));
    });
    family.add({"GlobalMaxPool"}, 1, likeInput, inferGlobalPool,
               [](KernelCall &call) { call.setOutput(0, globalPool<Reduction::Max>(call.input(0))); });
    family.add({"GlobalAveragePool"}, 1, likeInput, inferGlobalPool,
               [](KernelCall &call) { call.setOutput(0, globalPool<Reduction::Mean>(call.input(0))); });
    family.add({"GlobalLpPool"}, 2, likeInput, inferGlobalPool,
               [](KernelCall &call) { call.setOutput(0, lpNorm(call, call.input(0), globalPool<Reduction::Sum>)); });
    family.add({"LRN"}, 1, likeInput, inferSameShape, [](KernelCall &call) {
        const Node &node = call.node();
        const auto size = call.attribute<int64_t>("size");
        if (size < 1)
            fail("The size must be positive, but is {}.", size);
        call.setOutput(0, normalizeLocalResponse(call.input(0), 1,
                                                 {(size - 1) / 2, size / 2, floatOr(node, "bias", 1),
                                                  floatOr(node, "alpha", 1e-4F) / static_cast<double>(size),
                                                  floatOr(node, "beta", 0.75F)}));
    });
}

} // namespace

void addWindowOps(OpRegistry &ops)
{
    const Family family(ops, Category::Network);
    addConvolutions(family);
    addPools(family);
}

} // namespace switchyard::onnx_ops
