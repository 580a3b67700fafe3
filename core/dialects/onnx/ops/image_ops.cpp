// The ops on images that are defined by expansion. Images are [batch, channels, spatial...].

#include "core/dialects/onnx/ops/expansions.h"

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;

/// The number of spatial axes, from a dimension that has that many and `extra` more.
int spatialRank(int64_t dim, int extra)
{
    constexpr int most = 8;
    if (dim == unknownDim)
        throw Error("the number of spatial axes is not known", giveShapes);
    if (dim <= extra || dim > most + extra)
        fail("There must be from 1 to {} spatial axes, not {}.", most, dim - extra);
    return static_cast<int>(dim - extra);
}

/// A vector, shaped to lie along one axis of a tensor of that rank.
Term along(Term vector, int axis, int rank)
{
    return unsqueeze(vector, withoutAxis(axisRange(0, rank), axis));
}

Terms elementsOf(Term vector, int first, int end)
{
    Terms elements;
    for (int index = first; index < end; ++index)
        elements.push_back(elementOf(vector, index));
    return elements;
}

Term productOf(const Terms &sizes)
{
    Term product = sizes.front();
    for (size_t index = 1; index < sizes.size(); ++index)
        product = product * sizes[index];
    return product;
}

Pieces inImage(Term batch, Term channels, const Terms &sizes)
{
    Pieces dims = {batch, channels};
    dims.insert(dims.end(), sizes.begin(), sizes.end());
    return dims;
}

/// A window that slides over an image by the node's strides, dilations and pads.
struct Slide {
    Slide(const Node &node, const Terms &image, const Terms &window)
    {
        const int rank = static_cast<int>(image.size());
        const Dims strides = settingsOf(node, "strides", rank, 1);
        const Dims dilations = settingsOf(node, "dilations", rank, 1);
        const Dims pads = settingsOf(node, "pads", 2 * image.size(), 0);
        for (int axis = 0; axis < rank; ++axis) {
            if (strides[axis] < 1 || dilations[axis] < 1 || pads[axis] < 0 || pads[rank + axis] < 0)
                fail("The strides and dilations must be positive, and no pad negative.");
            const Term stride = image[axis].integer(strides[axis]);
            const Term dilation = stride.integer(dilations[axis]);
            before.push_back(stride.integer(pads[axis]));
            padded.push_back(image[axis] + before.back() + stride.integer(pads[rank + axis]));
            stops.push_back((padded.back() - (window[axis] - 1) * dilation - 1 + stride) / stride);
            places.push_back(along(iota(window[axis]) * dilation, axis, 2 * rank)
                             + along(iota(stops.back()) * stride, rank + axis, 2 * rank));
        }
    }

    // Each has a term for each spatial axis.
    Terms before;
    Terms padded;
    /// How many places the window takes.
    Terms stops;
    /// Where each tap lies in the padded image at each stop. It broadcasts to [window..., stops...].
    Terms places;
};

Term columnsToImage(const ExpansionCall &call)
{
    const Term x = call.input(0);
    requireDims(x, Dims(3, unknownDim));
    const int rank = spatialRank(sameDim(call.input(1).shape().dim(0), call.input(2).shape().dim(0)), 0);
    const Terms image = elementsOf(call.input(1), 0, rank);
    const Terms window = elementsOf(call.input(2), 0, rank);
    const Slide slide(call.node(), image, window);
    Term places = slide.places[0];
    for (int axis = 1; axis < rank; ++axis)
        places = places * slide.padded[axis] + slide.places[axis];

    const Term batch = dimOf(x, 0);
    const Term taps = productOf(window);
    const Term channels = dimOf(x, 1) / taps;
    const Pieces dims = {batch, channels, taps * productOf(slide.stops)};
    const Term values = reshape(reshape(widened(x), {batch, channels, taps, dimOf(x, 2)}), dims);
    const Term zeros = expand(values.like(0), {batch, channels, productOf(slide.padded)});
    Term sums = op("ScatterElements", {zeros, expand(flattened(places), dims), values},
                   {{"axis", 2}, {"reduction", std::string("add")}});
    sums = reshape(sums, inImage(batch, channels, slide.padded));
    for (int axis = 0; axis < rank; ++axis)
        sums = slice(sums, axis + 2, slide.before[axis], slide.before[axis] + image[axis]);
    return cast(reshape(sums, inImage(batch, channels, image)), x.dtype());
}

/// What each tap of a deformable convolution reads at each stop, as [batch * offset groups, channels, taps, stops].
Term deformedSamples(const ExpansionCall &call, const Slide &slide, const Terms &image, const Terms &window)
{
    const Term x = widened(call.input(0));
    const int rank = static_cast<int>(image.size());
    const Term groups = x.integer(intOr(call.node(), "offset_group", 1));
    const Term batch = dimOf(x, 0) * groups;
    const Term channels = dimOf(x, 1) / groups;
    const Term taps = productOf(window);
    const Term stops = productOf(slide.stops);
    Pieces sweep(window.begin(), window.end());
    sweep.insert(sweep.end(), slide.stops.begin(), slide.stops.end());

    // GridSample wants the last axis first, and fractions of the image, which in float32 would shift a sample.
    const Term offsets = reshape(cast(call.input(2), DType::Float64), {batch, taps, rank, stops});
    Terms coordinates;
    for (int axis = rank - 1; axis >= 0; --axis) {
        const Term regular = reshape(expand(slide.places[axis] - slide.before[axis], sweep), {taps, stops});
        const Term place = cast(regular, DType::Float64) + gather(offsets, x.integer(axis), 2);
        coordinates.push_back((place * 2 + 1) / cast(image[axis], DType::Float64) - 1);
    }
    Pieces gridDims = {batch, taps * stops};
    gridDims.resize(rank + 1, 1);
    gridDims.emplace_back(rank);
    const Term samples =
        op("GridSample", {reshape(x, inImage(batch, channels, image)), reshape(stack(coordinates, -1), gridDims)});
    const Term columns = reshape(samples, {batch, channels, taps, stops});
    return call[4] ? columns * reshape(widened(call[4]), {batch, 1, taps, stops}) : columns;
}

Term deformableConvolution(const ExpansionCall &call)
{
    const Term x = call.input(0);
    const Term filter = call.input(1);
    const int rank = spatialRank(x.rank(), 2);
    requireDims(filter, Dims(rank + 2, unknownDim));
    const Terms image = elementsOf(shapeOf(x), 2, rank + 2);
    const Terms window = elementsOf(shapeOf(filter), 2, rank + 2);
    const Slide slide(call.node(), image, window);
    const Term groups = x.integer(intOr(call.node(), "group", 1));
    const Term depth = dimOf(filter, 1) * productOf(window);
    const Term columns =
        reshape(deformedSamples(call, slide, image, window), {dimOf(x, 0), groups, depth, productOf(slide.stops)});
    const Term sums = op("MatMul", {reshape(widened(filter), {groups, dimOf(filter, 0) / groups, depth}), columns});
    const Term result = reshape(sums, inImage(dimOf(x, 0), dimOf(filter, 0), slide.stops));
    if (!call[3])
        return cast(result, x.dtype());
    requireDims(call[3], {filter.shape().dim(0)});
    return cast(result + along(widened(call[3]), 1, rank + 2), x.dtype());
}

Term affineGrid(const ExpansionCall &call)
{
    const Term theta = widened(call.input(0));
    const int rank = spatialRank(call.input(1).shape().dim(0), 2);
    requireDims(theta, {unknownDim, rank, rank + 1});
    const Terms sizes = elementsOf(call.input(1), 2, rank + 2);
    // Each column of theta, shaped to broadcast against the grid. Column 0 belongs to the last spatial axis.
    const auto column = [&](int index) {
        return unsqueeze(gather(theta, theta.integer(index), 2), axisRange(1, rank + 1));
    };
    Term grid = column(rank);
    for (int axis = 0; axis < rank; ++axis) {
        const Term steps = cast(iota(sizes[axis]), theta.dtype());
        const Term size = cast(sizes[axis], theta.dtype());
        const Term places = intOr(call.node(), "align_corners", 0) != 0
                                ? 1 - (size - 1 - steps) * 2 / maximum(size - 1, 1)
                                : (steps * 2 + 1) / size - 1;
        grid = grid + along(places, axis + 1, rank + 2) * column(rank - 1 - axis);
    }
    return cast(grid, call.input(0).dtype());
}

/// A negative pad crops, and a division that rounds toward zero leaves the odd place at the end either way.
Term centerCropPad(const ExpansionCall &call)
{
    const Term x = call.input(0);
    const Dims axes = intsOr(call.node(), "axes", axisRange(0, x.rank()));
    requireDims(call.input(1), {std::ssize(axes)});
    Pieces before(x.rank(), 0);
    Pieces after = before;
    const Terms given = elementsOf(shapeOf(x), 0, x.rank());
    Pieces dims(given.begin(), given.end());
    for (int index = 0; index < std::ssize(axes); ++index) {
        const int axis = normalizeAxis(axes[index], x.rank());
        dims[axis] = elementOf(asInt64(call.input(1)), index);
        const Term growth = dims[axis].term - given[axis];
        before[axis] = growth / 2;
        after[axis] = growth - growth / 2;
    }
    return reshape(pad(x, before, after), dims);
}

} // namespace

void addImageOps(OpRegistry &ops)
{
    using Call = const ExpansionCall &;
    ops.add(shapedOp(onnxOp("Col2Im", 18), Category::Network, [](Call call) { return columnsToImage(call); }));
    ops.add(
        shapedOp(onnxOp("DeformConv", 19), Category::Network, [](Call call) { return deformableConvolution(call); }));
    ops.add(shapedOp(onnxOp("AffineGrid", 20), Category::Network, [](Call call) { return affineGrid(call); }));
    ops.add(shapedOp(onnxOp("CenterCropPad", 18), Category::Shape, [](Call call) { return centerCropPad(call); }));
}

} // namespace switchyard::onnx_ops
