// Convolutions and pools. Each also takes one image without its batch axis.

#include "core/dialects/pytorch/ops/vocabulary.h"
#include "core/ops/arithmetic_rules.h"
#include "core/ops/sizes/probing.h"

namespace switchyard::pytorch {
namespace {

/// The 2 of "avg_pool2d".
int spatialRankOf(A a)
{
    return a.op()[a.op().find_first_of("123")] - '0';
}

Term batched(Term x, int spatialRank)
{
    return x.rank() == spatialRank + 1 ? unsqueeze(x, {0}) : x;
}

Term unbatchedLike(Term result, Term x)
{
    return result.rank() > x.rank() ? squeeze(result, {0}) : result;
}

Term convolution(A a)
{
    const Term weight = a["weight"];
    const int rank = weight.rank() - 2;
    const bool isTransposed = a.op().starts_with("conv_transpose") || (a.has("transposed") && a.flag("transposed"));
    const Dims dilations = a.ints("dilation", rank);
    const std::string mode = a.isText("padding") ? a.text("padding") : "";
    Dims before = mode.empty() ? a.ints("padding", rank) : Dims(std::max(rank, 0), 0);
    Dims after = before;
    for (int axis = 0; mode == "same" && axis < rank; ++axis) {
        const int64_t total = math::multiplyDims(dilations[axis], weight.shape().dim(axis + 2) - 1);
        before[axis] = total / 2;
        after[axis] = total - total / 2;
    }
    Attributes attributes = {{"strides", toInts(a.ints("stride", rank))},
                             {"dilations", toInts(dilations)},
                             {"pads", toInts(math::joinDims(before, after))},
                             {"group", a.integer("groups")}};
    if (isTransposed)
        attributes.set("output_padding", toInts(a.ints("output_padding", rank)));
    const Term x = a["input"];
    return unbatchedLike(
        op(isTransposed ? "ConvTranspose" : "Conv", {batched(x, rank), weight, a.optional("bias")}, attributes), x);
}

double ofConvolution(const Node &node, arithmetic::Shapes inputs, arithmetic::Shapes outputs)
{
    const bool isTransposed = node.op.name().starts_with("conv_transpose") || node.attributeOr("transposed", false);
    return 2 * arithmetic::elementsOf(isTransposed ? inputs : outputs, 0) * arithmetic::elementsOf(inputs, 1, 1);
}

/// `isPadded` says that the image has its padding already.
Attributes windowOf(A a, const Dims &dilations, bool isPadded = false)
{
    const int rank = spatialRankOf(a);
    const Dims kernel = a.ints("kernel_size", rank);
    const Dims strides = a.ints(a.has("stride") ? "stride" : "kernel_size", rank);
    const Dims padding = a.ints("padding", rank);
    const Dims before = isPadded ? Dims(rank, 0) : padding;
    Dims after = before;
    // ONNX's ceil_mode keeps a last window that starts past the image, and PyTorch's drops it. More padding at the end
    // says the same as PyTorch, but ONNX Runtime takes none as wide as the kernel.
    bool needsCeilMode = false;
    for (int axis = 0; axis < rank && a.flag("ceil_mode"); ++axis) {
        if (kernel[axis] < 1 || strides[axis] < 1 || dilations[axis] < 1 || padding[axis] < 0)
            math::fail("The window must have a positive size and stride.");
        const int64_t reach = math::multiplyDims(kernel[axis] - 1, dilations[axis]);
        after[axis] += std::min(strides[axis] - 1, reach - padding[axis]);
        needsCeilMode = needsCeilMode || after[axis] >= kernel[axis];
    }
    return {{"kernel_shape", toInts(kernel)},
            {"strides", toInts(strides)},
            {"pads", toInts(math::joinDims(before, needsCeilMode ? before : after))},
            {"ceil_mode", int64_t{needsCeilMode}}};
}

Terms maxPool(A a)
{
    const Term x = a["self"];
    const int rank = spatialRankOf(a);
    Attributes attributes = windowOf(a, a.ints("dilation", rank));
    attributes.set("dilations", toInts(a.ints("dilation", rank)));
    const Term values = unbatchedLike(op("MaxPool", {batched(x, rank)}, attributes), x);
    if (a.outputCount() == 1)
        return {values};
    // ONNX counts places through the whole tensor, and PyTorch within each channel.
    const Term places = opWithOutputs(2, "MaxPool", {batched(x, rank)}, attributes)[1];
    return {values, unbatchedLike(floorMod(places, productOf(dimsOf(x, -rank))), x)};
}

Term averagePool(A a)
{
    const Term x = a.real("self");
    const int rank = spatialRankOf(a);
    const bool hasDivisor = a.has("divisor_override");
    if (hasDivisor && (a.flag("ceil_mode") || !isFloat(x.dtype())))
        refuse("pool with a divisor_override in ceil_mode, or on integers");
    const bool countsPadding = hasDivisor || a.flag("count_include_pad");
    // What ceil_mode adds never counts, so padding that does is then made part of the image.
    const bool padsImage = countsPadding && a.flag("ceil_mode");
    const Term amounts = x.ints(math::joinDims({0, 0}, a.ints("padding", rank)));
    const Term image = padsImage ? pad(batched(x, rank), {amounts}, {amounts}) : batched(x, rank);
    Attributes attributes = windowOf(a, Dims(rank, 1), padsImage);
    attributes.set("count_include_pad", int64_t{countsPadding && !padsImage});
    const Term means = unbatchedLike(op("AveragePool", {image}, attributes), x);
    if (!hasDivisor)
        return means;
    return means * (static_cast<double>(elementCount(a.ints("kernel_size", rank))) / a.number("divisor_override"));
}

/// Window i of `count` reaches from floor(i * length / count) to ceil((i + 1) * length / count).
Term pooledAlong(Term x, int axis, Term count, bool takesMean)
{
    if (count.isSameAs(x.integer(1)))
        return reduce(takesMean ? "ReduceMean" : "ReduceMax", x, {axis}, true);
    const Term length = dimOf(x, axis);
    const Term starts = iota(count) * length / count;
    const Term ends = ((iota(count) + 1) * length + count - 1) / count;
    const Term places = along(starts, 0, 2) + iota(reduceAll("ReduceMax", ends - starts));
    const Term lasts = along(ends - 1, 0, 2);
    const Term windows = gather(x, minimum(places, lasts), axis);
    if (!takesMean)
        return reduce("ReduceMax", windows, {axis + 1});
    const Term isInside = unsqueeze(places <= lasts, math::axisRange(2, x.rank() - axis + 1));
    return reduce("ReduceSum", where(isInside, windows, 0), {axis + 1})
           / along(cast(ends - starts, x.dtype()), axis, x.rank());
}

Term adaptivePool(A a)
{
    Term x = a.real("self");
    const int rank = spatialRankOf(a);
    const bool takesMean = a.op().find("avg") != std::string_view::npos;
    Terms counts = a.sizes("output_size");
    if (counts.empty() || x.rank() <= rank)
        math::fail("The input or the output size has too few axes.");
    counts.resize(rank, counts[0]);
    if (std::ranges::all_of(counts, [x](Term count) { return count.isSameAs(x.integer(1)); }))
        return reduce(takesMean ? "ReduceMean" : "ReduceMax", x, math::axisRange(-rank, 0), true);
    for (int axis = 0; axis < rank; ++axis)
        x = pooledAlong(x, x.rank() - rank + axis, counts[axis], takesMean);
    return x;
}

/// For one of the two axes of im2col, the places in the padded image by place in the kernel and by window.
Term placesOfWindows(A a, int axis, Term length)
{
    const auto setting = [&](std::string_view name) { return length.integer(a.ints(name, 2)[axis]); };
    const Term offsets = iota(setting("kernel_size")) * setting("dilation");
    const Term reach = (setting("kernel_size") - 1) * setting("dilation") + 1;
    return along(offsets, 0, 2) + iota((length - reach) / setting("stride") + 1) * setting("stride");
}

/// As [kernel element, window], the flat places in a padded image.
Term placesOfPatches(A a, Term height, Term width)
{
    const Term places =
        unsqueeze(placesOfWindows(a, 0, height), {1, 3}) * width + unsqueeze(placesOfWindows(a, 1, width), {0, 2});
    return reshape(places, {dimOf(places, 0) * dimOf(places, 1), dimOf(places, 2) * dimOf(places, 3)});
}

Term imageToColumns(A a)
{
    const Term amounts = a["self"].ints(math::joinDims({0, 0}, a.ints("padding", 2)));
    const Term x = pad(batched(a["self"], 2), {amounts}, {amounts});
    const Term places = placesOfPatches(a, dimOf(x, 2), dimOf(x, 3));
    const Term patches = gather(reshape(x, {dimsOf(x, 0, 2), dimOf(x, 2) * dimOf(x, 3)}), places, 2);
    return reshape(patches, {dimsOf(a["self"], 0, -3), dimOf(x, 1) * dimOf(places, 0), dimOf(places, 1)});
}

Term columnsToImage(A a)
{
    const Term x = a.real("self");
    const Dims padding = a.ints("padding", 2);
    const Terms size = a.sizes("output_size");
    if (size.size() != 2)
        math::fail("The output size must have two numbers.");
    const Term height = size[0] + x.integer(padding[0]) * 2;
    const Term width = size[1] + x.integer(padding[1]) * 2;
    const Term places = placesOfPatches(a, height, width);
    const Term rows = swapAxes(reshape(x, {-1, sizeOf(places)}), 0, 1);
    const Term sums = scatterRows(expand(x.like(0), {height * width, dimOf(rows, 1)}), flattened(places), rows, "add");
    const Term image =
        reshape(swapAxes(sums, 0, 1), {dimsOf(x, 0, -2), dimOf(x, -2) / dimOf(places, 0), height, width});
    return slice(slice(image, -2, padding[0], height - x.integer(padding[0])), -1, padding[1],
                 width - x.integer(padding[1]));
}

} // namespace

void defineWindowOps(const Family &ops)
{
    ops.add("convolution conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding conv_transpose1d "
            "conv_transpose2d.input conv_transpose3d.input",
            "input weight bias stride=1 padding=0 dilation=1 transposed= output_padding=0 groups=1",
            {.inferSizes = probeSteppedSizes, .arithmetic = ofConvolution}, convolution);
    constexpr Traits pool = {.inferSizes = probeSteppedSizes, .arithmetic = arithmetic::onePerInputElement};
    ops.add("max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
            "self kernel_size= stride= padding=0 dilation=1 ceil_mode=0", pool, maxPool);
    ops.add("avg_pool1d avg_pool2d avg_pool3d",
            "self kernel_size= stride= padding=0 ceil_mode=0 count_include_pad=1 divisor_override=", pool, averagePool);
    ops.add("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
            "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
            "self output_size=", {.arithmetic = arithmetic::onePerInputElement, .givenOutputs = 1}, adaptivePool);
    ops.add("im2col", "self kernel_size= dilation= padding= stride=", {.arithmetic = arithmetic::none}, imageToColumns);
    ops.add("col2im",
            "self output_size= kernel_size= dilation= padding= stride=", {.arithmetic = arithmetic::onePerInputElement},
            columnsToImage);
}

} // namespace switchyard::pytorch
