#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/image.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/sorting.h"

namespace switchyard::onnx_ops {
namespace {

/// ONNX Runtime takes the highest integer for "as far as it goes" in either direction. ONNX's inference does not.
bool endsAtBeginning(int64_t end, int64_t step)
{
    return step < 0 && (end == INT32_MAX || end == INT64_MAX);
}

/// Unlike in Python, a start before the beginning still takes element 0 when the step is negative.
SliceRange sliceRange(int64_t dim, int64_t start, int64_t end, int64_t step)
{
    return pythonRange(dim, std::max(start, -dim), endsAtBeginning(end, step) ? INT64_MIN : end, step);
}

/// The axes and the steps of a Slice, of which either may be left out.
std::pair<Dims, Dims> completedSlice(Dims axes, Dims steps, int64_t count, int rank)
{
    if (axes.empty())
        axes = axisRange(0, count);
    if (steps.empty())
        steps.assign(count, 1);
    if (std::ssize(axes) != count || std::ssize(steps) != count
        || std::ranges::count(axisSet(axes, rank), true) != count)
        fail("A slice needs as many ends, distinct axes and steps as it has starts.");
    for (int64_t &axis : axes)
        axis = normalizeAxis(axis, rank);
    return {std::move(axes), std::move(steps)};
}

void inferSlice(InferCall &call)
{
    inferSameRank(call);
    const std::optional<Dims> starts = intsArgument(call, 1, "starts");
    const std::optional<Dims> ends = intsArgument(call, 2, "ends");
    const std::optional<Dims> givenAxes = intsArgument(call, 3, "axes");
    const std::optional<Dims> givenSteps = intsArgument(call, 4, "steps");
    const int64_t count = starts ? std::ssize(*starts) : std::max(sizeOf(call, 1), sizeOf(call, 2));
    if (!haveRanks(call, 1) || !givenAxes || count == unknownDim || count > call.shape(0).rank())
        return;
    Dims dims = call.shape(0).dims();
    const auto [axes, steps] = completedSlice(*givenAxes, givenSteps.value_or(Dims()), count, rankOf(dims));
    const bool known = starts && ends && givenSteps && ends->size() == starts->size();
    for (size_t i = 0; i < axes.size(); ++i) {
        int64_t &dim = dims[axes[i]];
        dim = known && dim != unknownDim && !endsAtBeginning((*ends)[i], steps[i])
                  ? sliceRange(dim, (*starts)[i], (*ends)[i], steps[i]).count
                  : unknownDim;
    }
    call.setShape(0, std::move(dims));
}

void evaluateSlice(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims starts = intsArgument(call, 1, "starts");
    const Dims ends = intsArgument(call, 2, "ends");
    const auto [axes, steps] = completedSlice(intsArgument(call, 3, "axes"), intsArgument(call, 4, "steps"),
                                              sameDim(std::ssize(starts), std::ssize(ends)), x.rank());
    SliceRanges ranges = wholeRanges(x.dims());
    for (size_t i = 0; i < axes.size(); ++i)
        ranges[axes[i]] = sliceRange(x.dims()[axes[i]], starts[i], ends[i], steps[i]);
    call.setOutput(0, slice(x, ranges));
}

void addGathers(const Family &family)
{
    family.add({"Slice"}, 1, likeInput, inferSlice, evaluateSlice, firstInput);
    family.add(
        {"Gather"}, 1, likeInput,
        [](InferCall &call) {
            if (haveRanks(call, 2))
                call.setShape(0, gatherDims(call.shape(0).dims(), call.shape(1).dims(), intOr(call.node(), "axis", 0)));
        },
        [](KernelCall &call) {
            call.setOutput(0,
                           gather(call.input(0), call.input(1), intOr(call.node(), "axis", 0), 0, Negative::FromEnd));
        },
        firstInput);
    family.add(
        {"GatherElements"}, 11, likeInput, [](InferCall &call) { call.setShape(0, call.shape(1)); },
        [](KernelCall &call) {
            call.setOutput(0, gatherElements(call.input(0), call.input(1), intOr(call.node(), "axis", 0)));
        },
        firstInput);
    family.add(
        {"GatherND"}, 11, likeInput,
        [](InferCall &call) {
            if (haveRanks(call, 2) && call.shape(1).dim(-1) != unknownDim)
                call.setShape(
                    0, gatherNdDims(call.shape(0).dims(), call.shape(1).dims(), intOr(call.node(), "batch_dims", 0)));
        },
        [](KernelCall &call) {
            call.setOutput(
                0, gatherNd(call.input(0), call.input(1), intOr(call.node(), "batch_dims", 0), Negative::FromEnd));
        },
        firstInput);
}

Combiner combinerOf(const Node &node)
{
    const std::string reduction = textOr(node, "reduction", "none");
    for (const auto &[name, op] : {std::pair("add", Binary::Add), std::pair("mul", Binary::Multiply),
                                   std::pair("min", Binary::Minimum), std::pair("max", Binary::Maximum)}) {
        if (reduction == name)
            return op;
    }
    if (reduction != "none")
        fail("The reduction must be none, add, mul, min or max.");
    return {};
}

int64_t depthOf(const Tensor &depth)
{
    return cast(depth, DType::Int64).toInt();
}

void inferOneHot(InferCall &call)
{
    call.output(0).dtype = call.dtype(2);
    if (haveRanks(call, 1))
        call.setShape(0, oneHotDims(call.shape(0).dims(), call.constant(1) ? depthOf(*call.constant(1)) : unknownDim,
                                    intOr(call.node(), "axis", -1)));
}

void evaluateOneHot(KernelCall &call)
{
    const Tensor &values = call.input(2);
    call.setOutput(0, oneHot(cast(call.input(0), DType::Int64), depthOf(call.input(1)), intOr(call.node(), "axis", -1),
                             rowOf(values, 1), rowOf(values, 0), Negative::FromEnd));
}

void addScatters(const Family &family)
{
    family.add({"Scatter", "ScatterElements"}, 9, likeInput, inferSameShape, [](KernelCall &call) {
        call.setOutput(0, scatterElements(call.input(0), call.input(1), call.input(2), intOr(call.node(), "axis", 0),
                                          combinerOf(call.node())));
    });
    family.add({"ScatterND"}, 11, likeInput, inferSameShape, [](KernelCall &call) {
        call.setOutput(
            0, scatterNd(call.input(0), call.input(1), call.input(2), combinerOf(call.node()), Negative::FromEnd));
    });
    family.add({"OneHot"}, 9, likeInput, inferOneHot, evaluateOneHot);
}

/// Compress and Unique keep some slices along "axis". With no axis, they flatten the input first.
Shape shapeOfSomeSlices(const InferCall &call)
{
    if (!call.node().findAttribute("axis"))
        return Shape::ofRank(1);
    const Shape &shape = call.shape(0);
    return shape.hasRank()
               ? withDim(shape.dims(), normalizeAxis(call.attribute<int64_t>("axis"), shape.rank()), unknownDim)
               : shape;
}

Tensor inputToSlice(const KernelCall &call)
{
    return call.node().findAttribute("axis") ? call.input(0) : call.input(0).reshaped({call.input(0).size()});
}

void evaluateCompress(KernelCall &call)
{
    requireRank(call.input(1).dims(), 1, "The condition");
    const Tensor places = nonZeroCoordinates(call.input(1));
    call.setOutput(0, gather(inputToSlice(call), places.reshaped({places.size()}), intOr(call.node(), "axis", 0)));
}

void inferUnique(InferCall &call)
{
    for (const int index : {1, 2, 3})
        call.output(index) = {DType::Int64, Shape::ofRank(1)};
    call.setShape(0, shapeOfSomeSlices(call));
    if (!call.node().findAttribute("axis"))
        call.setShape(2, Dims{sizeOf(call, 0)});
    else if (haveRanks(call, 1))
        call.setShape(2, Dims{call.shape(0).dim(static_cast<int>(call.attribute<int64_t>("axis")))});
}

void evaluateUnique(KernelCall &call)
{
    const Distinct found =
        distinct(inputToSlice(call), intOr(call.node(), "axis", 0), intOr(call.node(), "sorted", 1) != 0);
    call.setOutput(0, found.values);
    call.setOutput(1, intVector(DType::Int64, found.firstPlaces));
    call.setOutput(2, intVector(DType::Int64, found.inverse));
    call.setOutput(3, intVector(DType::Int64, found.counts));
}

void inferTopK(InferCall &call)
{
    call.output(1).dtype = DType::Int64;
    if (!haveRanks(call, 1))
        return;
    const int axis = normalizeAxis(intOr(call.node(), "axis", -1), call.shape(0).rank());
    const Dims dims =
        withDim(call.shape(0).dims(), axis, call.hasInput(1) ? dimFromValue(call, 1) : call.attribute<int64_t>("k"));
    setShapes(call, {dims, dims});
}

void evaluateTopK(KernelCall &call)
{
    const int64_t axis = intOr(call.node(), "axis", -1);
    const Tensor places =
        topPlaces(call.input(0), call.hasInput(1) ? call.input(1).toInt() : call.attribute<int64_t>("k"), axis,
                  intOr(call.node(), "largest", 1) != 0);
    call.setOutput(0, gatherElements(call.input(0), places, axis));
    call.setOutput(1, places);
}

/// As two opposite corners.
Tensor cornersOf(const KernelCall &call)
{
    const Tensor &boxes = call.input(0);
    sameDims(boxes.dims(), {unknownDim, unknownDim, 4});
    if (intOr(call.node(), "center_point_box", 0) == 0)
        return boxes;
    const Tensor centers = sliceAxis(boxes, 2, 0, 2);
    const Tensor halves = sliceAxis(boxes, 2, 2, 2) * 0.5;
    return concat(Tensors{centers - halves, centers + halves}, 2);
}

void evaluateSuppression(KernelCall &call)
{
    const Tensor boxes = cornersOf(call);
    const Tensor &scores = call.input(1);
    sameDims(scores.dims(), {boxes.dim(0), unknownDim, boxes.dim(1)});
    Suppression how = {call.hasInput(2) ? call.input(2).toInt() : 0,
                       call.hasInput(3) ? static_cast<float>(call.input(3).toDouble()) : 0.0F};
    if (call.hasInput(4))
        how.scoreThreshold = static_cast<float>(call.input(4).toDouble());
    Dims selected;
    for (int64_t image = 0; image < scores.dim(0) && scores.size() > 0; ++image) {
        const Tensor ownBoxes = rowOf(boxes, image);
        const Tensor ownScores = rowOf(scores, image);
        for (int64_t label = 0; label < scores.dim(1); ++label) {
            for (const KeptBox &box : suppressNonMaxima(ownBoxes, rowOf(ownScores, label), how))
                selected.insert(selected.end(), {image, label, box.index});
        }
    }
    call.setOutput(0, Tensor::ofInts(DType::Int64, {std::ssize(selected) / 3, 3}, selected));
}

void addSearches(const Family &family)
{
    family.add(
        {"NonZero"}, 9, DType::Int64, [](InferCall &call) { call.setShape(0, Dims{call.shape(0).rank(), unknownDim}); },
        [](KernelCall &call) { call.setOutput(0, moveAxis(nonZeroCoordinates(call.input(0)), 0, 1)); });
    family.add(
        {"Compress"}, 9, likeInput, [](InferCall &call) { call.setShape(0, shapeOfSomeSlices(call)); },
        evaluateCompress, firstInput);
    family.add({"Unique"}, 11, likeInput, inferUnique, evaluateUnique);
    family.add({"TopK"}, 1, likeInput, inferTopK, evaluateTopK);
    family.add(
        {"NonMaxSuppression"}, 10, DType::Int64, [](InferCall &call) { call.setShape(0, Dims{unknownDim, 3}); },
        evaluateSuppression);
}

} // namespace

void addIndexOps(OpRegistry &ops)
{
    const Family family(ops, Category::Index);
    addGathers(family);
    addScatters(family);
    addSearches(family);
}

} // namespace switchyard::onnx_ops
