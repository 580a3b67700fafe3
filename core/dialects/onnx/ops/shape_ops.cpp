#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::onnx_ops {
namespace {

Dims askedDims(const Node &node, const Dims &dims)
{
    const SliceRange range = pythonRange(rankOf(dims), intOr(node, "start", 0), intOr(node, "end", INT64_MAX), 1);
    return toDims(std::span(dims).subspan(range.start, range.count));
}

void inferShape(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setValueToDims(0, askedDims(call.node(), call.shape(0).dims()));
    else
        inferUnknownVector(call);
}

void inferSize(InferCall &call)
{
    inferScalar(call);
    if (const int64_t size = sizeOf(call, 0); size != unknownDim)
        call.setValue(0, Tensor::scalar(size));
}

bool zeroCopies(const Node &node)
{
    return intOr(node, "allowzero", 0) == 0;
}

void inferReshape(InferCall &call)
{
    const Shape spelled = call.shapeFromValue(1);
    if (!spelled.hasRank())
        return;
    // A dimension that is copied cancels out of the element counts, even if it is unknown.
    const Shape &shape = call.shape(0);
    Dims given = shape.dims();
    Dims wanted = spelled.dims();
    Dims copied;
    for (int axis = 0; axis < spelled.rank() && zeroCopies(call.node()); ++axis) {
        if (wanted[axis] != 0)
            continue;
        copied.push_back(axis);
        wanted[axis] = 1;
        if (axis < rankOf(given))
            given[axis] = 1;
    }
    // If a copied dimension is 0, that holds of a -1 but not of a size that is merely unknown.
    const auto sizes = call.partialInts(1);
    const bool cancels = copied.empty() || std::ranges::count(*sizes, std::optional<int64_t>()) == 0;
    Dims dims = reshapedShape(shape.hasRank() && cancels ? given : Shape(), wanted).dims();
    for (const int64_t axis : copied)
        dims[axis] = shape.dim(static_cast<int>(axis));
    call.setShape(0, std::move(dims));
}

void evaluateReshape(KernelCall &call)
{
    const Tensor &x = call.input(0);
    Dims wanted = vectorOf(call, 1);
    for (int axis = 0; axis < rankOf(wanted); ++axis) {
        if (wanted[axis] == 0 && zeroCopies(call.node()))
            wanted[axis] = x.dim(axis);
    }
    call.setOutput(0, x.reshaped(reshapedDims(x.dims(), std::move(wanted))));
}

Dims flattenedDims(const Node &node, const Dims &dims)
{
    const int64_t given = intOr(node, "axis", 1);
    const int axis = given == rankOf(dims) ? rankOf(dims) : normalizeAxis(given, rankOf(dims));
    return {productOfDims(subDims(dims, 0, axis)), productOfDims(dimsFrom(dims, axis))};
}

void inferSqueeze(InferCall &call)
{
    const std::optional<Dims> axes = intsArgument(call, 1, "axes");
    const Shape &shape = call.shape(0);
    if (axes && (axes->empty() ? shape.isFullyKnown() : shape.hasRank()))
        call.setShape(0, squeezedDims(shape.dims(), *axes));
}

void inferUnsqueeze(InferCall &call)
{
    const std::optional<Dims> axes = intsArgument(call, 1, "axes");
    if (axes && haveRanks(call, 1))
        call.setShape(0, unsqueezedDims(call.shape(0).dims(), *axes));
    else if (!axes && haveRanks(call, 1) && call.partialInts(1))
        call.setShape(0, Shape::ofRank(call.shape(0).rank() + static_cast<int>(sizeOf(call, 1))));
}

/// The kernel of Squeeze and of Unsqueeze.
template <auto resultDims>
void reshapeByAxes(KernelCall &call)
{
    call.setOutput(0, call.input(0).reshaped(resultDims(call.input(0).dims(), intsArgument(call, 1, "axes"))));
}

Dims permutationOf(const Node &node, int rank)
{
    const Dims rising = axisRange(0, rank);
    return intsOr(node, "perm", Dims(rising.rbegin(), rising.rend()));
}

void inferTranspose(InferCall &call)
{
    if (!haveRanks(call, 1) && !call.node().findAttribute("perm"))
        return;
    const Dims permutation = permutationOf(call.node(), call.shape(0).rank());
    call.setShape(0, transposedDims(dimsAtRank(call, 0, rankOf(permutation)), permutation));
}

void addReshapes(const Family &family)
{
    family.add({"Shape"}, 1, DType::Int64, inferShape, [](KernelCall &call) {
        call.setOutput(0, intVector(DType::Int64, askedDims(call.node(), call.input(0).dims())));
    });
    family.add({"Size"}, 1, DType::Int64, inferSize,
               [](KernelCall &call) { call.setOutput(0, Tensor::scalar(call.input(0).size())); });
    family.add({"Reshape"}, 5, likeInput, inferReshape, evaluateReshape, firstInput);
    family.add(
        {"Flatten"}, 1, likeInput,
        [](InferCall &call) {
            call.setShape(0, haveRanks(call, 1) ? flattenedDims(call.node(), call.shape(0).dims()) : Shape::ofRank(2));
        },
        [](KernelCall &call) {
            call.setOutput(0, call.input(0).reshaped(flattenedDims(call.node(), call.input(0).dims())));
        },
        firstInput);
    family.add({"Squeeze"}, 1, likeInput, inferSqueeze, reshapeByAxes<squeezedDims>, firstInput);
    family.add({"Unsqueeze"}, 1, likeInput, inferUnsqueeze, reshapeByAxes<unsqueezedDims>, firstInput);
    family.add(
        {"Transpose"}, 1, likeInput, inferTranspose,
        [](KernelCall &call) {
            call.setOutput(0, transpose(call.input(0), permutationOf(call.node(), call.input(0).rank())));
        },
        firstInput);
}

/// With none given the parts are equal, though from opset 18 the last may be smaller.
Dims splitSizes(const Node &node, const Dims &given, int64_t dim)
{
    const int count = node.outputCount();
    if (!given.empty() && rankOf(given) != count)
        fail("There are {} sizes for {} outputs.", given.size(), count);
    if (!given.empty())
        return given;
    if (node.op.version() < 18 || dim == unknownDim || count == 0)
        return Dims(count, divideDim(dim, count));
    return chunkSizes(dim, divideRoundingUp(dim, count), count);
}

// ONNX Runtime ignores the other dimensions of a part that adds nothing, and people feed a first cache so.
void inferConcat(InferCall &call)
{
    int rank = -1;
    for (int index = 0; index < call.inputCount(); ++index)
        rank = std::max(rank, call.shape(index).rank());
    if (rank < 0)
        return;
    const int axis = normalizeAxis(call.attribute<int64_t>("axis"), rank);
    Dims sure = withDim(Dims(rank, unknownDim), axis, 0);
    std::optional<Shape> doubtful;
    for (int index = 0; index < call.inputCount(); ++index) {
        const Dims dims = dimsAtRank(call, index, rank);
        if (dims[axis] > 0)
            sure = concatDims(sure, dims, axis);
        else if (dims[axis] == unknownDim)
            doubtful = joinShapes(doubtful.value_or(dims), dims);
    }
    if (!doubtful && sure[axis] == 0)
        return call.setShape(0, concatShape(call, 0, call.inputCount(), axis));
    call.setShape(0, !doubtful ? Shape(sure) : sure[axis] > 0 ? Shape(withDim(sure, axis, unknownDim)) : *doubtful);
}

void evaluateConcat(KernelCall &call)
{
    const Tensors all = inputsOf(call, 0, call.inputCount());
    const int axis = normalizeAxis(call.attribute<int64_t>("axis"), all.at(0).rank());
    Tensors parts;
    if (std::ranges::count(all, all[0].rank(), &Tensor::rank) == std::ssize(all))
        std::ranges::copy_if(all, std::back_inserter(parts), [axis](const Tensor &part) { return part.dim(axis) > 0; });
    call.setOutput(0, concat(parts.empty() ? all : parts, axis));
}

void inferSplit(InferCall &call)
{
    if (!haveRanks(call, 1))
        return;
    const Dims &dims = call.shape(0).dims();
    const int axis = normalizeAxis(intOr(call.node(), "axis", 0), rankOf(dims));
    const Dims given = intsArgument(call, 1, "split").value_or(Dims(call.outputCount(), unknownDim));
    const Dims sizes = splitSizes(call.node(), given, dims[axis]);
    for (int index = 0; index < call.outputCount(); ++index)
        call.setShape(index, withDim(dims, axis, sizes[index]));
}

void evaluateSplit(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int axis = normalizeAxis(intOr(call.node(), "axis", 0), x.rank());
    setOutputs(call, split(x, axis, splitSizes(call.node(), intsArgument(call, 1, "split"), x.dim(axis))));
}

/// `pads` has the counts before each of `axes`, and then those after. With no axes, it covers all.
std::array<Dims, 2> padCounts(const Dims &pads, const Dims &givenAxes, int rank)
{
    const Dims axes = givenAxes.empty() ? axisRange(0, rank) : givenAxes;
    if (pads.size() != 2 * axes.size())
        fail("{} axes need {} pads, not {}.", axes.size(), 2 * axes.size(), pads.size());
    std::array<Dims, 2> counts = {Dims(rank, 0), Dims(rank, 0)};
    for (size_t i = 0; i < pads.size(); ++i)
        counts[i / axes.size()][normalizeAxis(axes[i % axes.size()], rank)] = pads[i];
    return counts;
}

void inferPad(InferCall &call)
{
    inferSameRank(call);
    const std::optional<Dims> pads = intsArgument(call, 1, "pads");
    const std::optional<Dims> axes = intsArgument(call, 3, "axes");
    if (!pads || !axes || !haveRanks(call, 1))
        return;
    const auto [before, after] = padCounts(*pads, *axes, call.shape(0).rank());
    call.setShape(0, paddedDims(call.shape(0).dims(), before, after));
}

PadMode padModeOf(const Node &node)
{
    const std::string mode = textOr(node, "mode", "constant");
    if (mode != "constant" && mode != "reflect" && mode != "edge" && mode != "wrap")
        fail("The mode must be constant, reflect, edge or wrap.");
    return mode == "constant"  ? PadMode::Constant
           : mode == "reflect" ? PadMode::Reflect
           : mode == "edge"    ? PadMode::Edge
                               : PadMode::Wrap;
}

void evaluatePad(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const auto [before, after] = padCounts(intsArgument(call, 1, "pads"), intsArgument(call, 3, "axes"), x.rank());
    const Tensor value = call.node().findAttribute("value") ? scalarOf(x.dtype(), call.attribute<float>("value"))
                                                            : optionalInput(call, 2);
    call.setOutput(0, pad(x, before, after, padModeOf(call.node()), value.size() > 0 ? value : Tensor()));
}

Shuffle depthShuffle(const Node &node, const Dims &dims)
{
    const auto block = node.attribute<int64_t>("blocksize");
    return node.op.name() == "SpaceToDepth" ? spaceToDepth(dims, block, true)
                                            : depthToSpace(dims, block, true, textOr(node, "mode", "DCR") == "CRD");
}

void addRearrangers(const Family &family)
{
    family.add({"Concat"}, 4, likeInput, inferConcat, evaluateConcat, allInputs);
    family.add({"Split"}, 2, likeInput, inferSplit, evaluateSplit, firstInput);
    family.add({"Pad"}, 2, likeInput, inferPad, evaluatePad);
    family.add(
        {"SpaceToDepth", "DepthToSpace"}, 1, likeInput,
        [](InferCall &call) { call.setShape(0, depthShuffle(call.node(), dimsAtRank(call, 0, 4)).result); },
        [](KernelCall &call) {
            call.setOutput(0, shuffle(call.input(0), depthShuffle(call.node(), call.input(0).dims())));
        },
        firstInput);
    family.add(
        {"ReverseSequence"}, 10, likeInput, inferSameShape,
        [](KernelCall &call) {
            call.setOutput(0, reverseSequences(call.input(0), vectorOf(call, 1), intOr(call.node(), "time_axis", 0),
                                               intOr(call.node(), "batch_axis", 1)));
        },
        firstInput);
    family.add({"Trilu"}, 14, likeInput, inferSameShape, [](KernelCall &call) {
        const int64_t k = call.hasInput(1) ? call.input(1).toInt() : 0;
        const bool upper = intOr(call.node(), "upper", 1) != 0;
        call.setOutput(0, keepDiagonals(call.input(0), upper ? k : INT64_MIN, upper ? INT64_MAX : k));
    });
}

Tensor fillValueOf(const Node &node)
{
    return node.attributeOr("value", Tensor::scalar(0.0F));
}

void inferConstantOfShape(InferCall &call)
{
    const Attribute *value = call.node().findAttribute("value");
    const bool isOpaque = value && std::holds_alternative<OpaqueAttribute>(*value);
    call.output(0) = {isOpaque ? DType::Unknown : fillValueOf(call.node()).dtype(), call.shapeFromValue(0)};
}

// A Range of floats is ONNX Runtime's. It divides in float64, so that Range(0, 0.3, 0.1) of float32 has four elements,
// and it adds the step again and again, so that errors pile up.

int64_t rangeCount(const Tensor &start, const Tensor &limit, const Tensor &delta)
{
    if (!isFloat(start.dtype()))
        return rangeLength(start, limit, delta);
    return rangeLength(Tensor::scalar(0.0), cast(limit - start, DType::Float64), cast(delta, DType::Float64));
}

void inferOnnxRange(InferCall &call)
{
    const bool known = call.constant(0) && call.constant(1) && call.constant(2);
    call.setShape(0, Dims{known ? rangeCount(*call.constant(0), *call.constant(1), *call.constant(2)) : unknownDim});
}

void evaluateRange(KernelCall &call)
{
    const Tensor &start = call.input(0);
    if (!isFloat(start.dtype()))
        return call.setOutput(0, range(start, call.input(1), call.input(2)));
    const Tensor steps = fill({rangeCount(start, call.input(1), call.input(2))}, scalarInput(call, 2));
    const Tensor terms = sliceAxis(concat(Tensors{start.reshaped({1}), steps}, 0), 0, 0, steps.size());
    call.setOutput(0, accumulate(Binary::Add, terms, 0, false, false));
}

void inferExpand(InferCall &call)
{
    const Shape wanted = call.shapeFromValue(1);
    if (wanted.hasRank() && haveRanks(call, 1))
        call.setShape(0, broadcastDims(call.shape(0).dims(), wanted.dims()));
}

void evaluateExpand(KernelCall &call)
{
    const Dims wanted = vectorOf(call, 1);
    elementCount(wanted);
    call.setOutput(0, broadcastTo(call.input(0), broadcastDims(call.input(0).dims(), wanted)));
}

void evaluateEyeLike(KernelCall &call)
{
    const Tensor &x = call.input(0);
    requireRank(x.dims(), 2, "The input");
    const int64_t k = intOr(call.node(), "k", 0);
    call.setOutput(0, keepDiagonals(fill(x.dims(), scalarOf(dtypeOr(call.node(), "dtype", x.dtype()), 1)), k, k));
}

void addMakers(const Family &family)
{
    family.add({"ConstantOfShape"}, 9, DType::Float32, inferConstantOfShape,
               [](KernelCall &call) { call.setOutput(0, fill(vectorOf(call, 0), fillValueOf(call.node()))); });
    family.add({"Expand"}, 8, likeInput, inferExpand, evaluateExpand, firstInput);
    family.add(
        {"Tile"}, 6, likeInput, inferTile,
        [](KernelCall &call) { call.setOutput(0, tile(call.input(0), vectorOf(call, 1))); }, firstInput);
    family.add({"Range"}, 11, likeInput, inferOnnxRange, evaluateRange);
    family.add(
        {"EyeLike"}, 9, likeInput,
        [](InferCall &call) {
            call.output(0) = {inferredDType(call.node(), "dtype", call.dtype(0)), dimsAtRank(call, 0, 2)};
        },
        evaluateEyeLike);
}

} // namespace

void addShapeOps(OpRegistry &ops)
{
    const Family family(ops, Category::Shape);
    addReshapes(family);
    addRearrangers(family);
    addMakers(family);
}

} // namespace switchyard::onnx_ops
