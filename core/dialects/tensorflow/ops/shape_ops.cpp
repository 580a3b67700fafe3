#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::tensorflow_ops {
namespace {

void inferShapes(InferCall &call)
{
    for (int index = 0; index < call.outputCount(); ++index) {
        if (call.shape(index).hasRank())
            call.setValueToDims(index, call.shape(index).dims());
        else
            call.setShape(index, Shape::ofRank(1));
    }
}

void evaluateShapes(KernelCall &call)
{
    for (int index = 0; index < call.outputCount(); ++index)
        call.setOutput(index, intVector(call.attribute<DType>("out_type"), call.input(index).dims()));
}

void inferSize(InferCall &call)
{
    inferScalar(call);
    if (const int64_t size = sizeOf(call, 0); size != unknownDim)
        call.setValue(0, intVector(call.output(0).dtype, {size}).reshaped({}));
}

void inferRank(InferCall &call)
{
    inferScalar(call);
    if (call.shape(0).hasRank())
        call.setValue(0, Tensor::scalar<int32_t>(call.shape(0).rank()));
}

void inferEnsureShape(InferCall &call)
{
    // If the two disagree no run succeeds, and either will do.
    const auto &wanted = call.attribute<Shape>("shape");
    call.setShape(0, meetShapes(call.shape(0), wanted).value_or(wanted));
}

void evaluateEnsureShape(KernelCall &call)
{
    const auto &wanted = call.attribute<Shape>("shape");
    if (!wanted.admits(call.input(0).dims()))
        fail("The shape {} is not the expected {}.", call.input(0).dims(), toString(wanted));
    passInputOn(call);
}

Dims sizesOf(const KernelCall &call, int index)
{
    Dims sizes = vectorOf(call, index);
    elementCount(sizes);
    return sizes;
}

void inferBroadcastArgs(InferCall &call)
{
    const Shape a = call.shapeFromValue(0);
    const Shape b = call.shapeFromValue(1);
    if (a.hasRank() && b.hasRank())
        call.setValueToDims(0, broadcastDims(a.dims(), b.dims()));
    else
        inferUnknownVector(call);
}

/// For each of two shapes, the axes of the broadcast result over which its gradient is summed.
void evaluateBroadcastGradientArgs(KernelCall &call)
{
    const std::array shapes = {sizesOf(call, 0), sizesOf(call, 1)};
    const int rank = rankOf(broadcastDims(shapes[0], shapes[1]));
    for (const int side : {0, 1}) {
        const int missing = rank - rankOf(shapes[side]);
        Dims axes;
        for (int axis = 0; axis < rank && shapes[0] != shapes[1]; ++axis) {
            if (axis < missing || shapes[side][axis - missing] == 1)
                axes.push_back(axis);
        }
        call.setOutput(side, intVector(call.input(0).dtype(), axes));
    }
}

void evaluateConcatOffset(KernelCall &call)
{
    Dims joined = sizesOf(call, 1);
    const int axis = normalizeAxis(call.input(0).toInt(), rankOf(joined));
    joined[axis] = 0;
    for (int index = 0; index < call.outputCount(); ++index) {
        call.setOutput(index, intVector(call.input(1).dtype(), withDim(Dims(joined.size(), 0), axis, joined[axis])));
        joined = concatDims(joined, sizesOf(call, index + 1), axis);
    }
}

void addShapeQueries(const Family &family)
{
    family.add({"Shape", "ShapeN"}, inferShapes, evaluateShapes);
    family.add({"Size"}, inferSize, [](KernelCall &call) {
        call.setOutput(0, intVector(call.attribute<DType>("out_type"), {call.input(0).size()}).reshaped({}));
    });
    family.add({"Rank"}, inferRank,
               [](KernelCall &call) { call.setOutput(0, Tensor::scalar<int32_t>(call.input(0).rank())); });
    family.add({"EnsureShape"}, inferEnsureShape, evaluateEnsureShape, firstInput);
    family.add({"BroadcastArgs"}, inferBroadcastArgs, [](KernelCall &call) {
        call.setOutput(0, intVector(call.input(0).dtype(), broadcastDims(sizesOf(call, 0), sizesOf(call, 1))));
    });
    family.add(
        {"BroadcastGradientArgs"}, [](InferCall &call) { setShapes(call, {{unknownDim}, {unknownDim}}); },
        evaluateBroadcastGradientArgs);
    family.add(
        {"ConcatOffset"},
        [](InferCall &call) {
            for (int index = 0; index < call.outputCount(); ++index)
                call.setShape(index, dimsAtRank(call, index + 1, 1));
        },
        evaluateConcatOffset);
}

/// Graphs from before TensorFlow 1.0 may give a scalar for a vector of one size.
Dims shapeArgument(const KernelCall &call, int index)
{
    return call.input(index).rank() == 0 ? call.input(index).toInts() : vectorOf(call, index);
}

void inferExpandDims(InferCall &call)
{
    if (!haveRanks(call, 1))
        return;
    const std::optional<int64_t> axis = knownInt(call, 1);
    call.setShape(0,
                  axis ? unsqueezedDims(call.shape(0).dims(), Dims{*axis}) : Shape::ofRank(call.shape(0).rank() + 1));
}

void inferSqueeze(InferCall &call)
{
    const Ints &axes = call.attribute<Ints>("squeeze_dims");
    if (axes.empty() ? call.shape(0).isFullyKnown() : call.shape(0).hasRank())
        call.setShape(0, squeezedDims(call.shape(0).dims(), axes));
}

void inferBroadcastTo(InferCall &call)
{
    const Shape wanted = call.shapeFromValue(1);
    call.setShape(0, wanted);
    if (!wanted.hasRank() || !haveRanks(call, 1))
        return;
    const Dims both = broadcastDims(call.shape(0).dims(), wanted.dims());
    if (const std::optional<Shape> refined = meetShapes(both, wanted))
        call.setShape(0, *refined);
}

void evaluateRange(KernelCall &call)
{
    const Tensor result = range(call.input(0), call.input(1), call.input(2));
    if (result.size() == 0 && call.input(0).toDouble() != call.input(1).toDouble())
        fail("A range from {} in steps of {} never reaches {}.", call.input(0).toDouble(), call.input(2).toDouble(),
             call.input(1).toDouble());
    call.setOutput(0, result);
}

void evaluateLinSpace(KernelCall &call)
{
    const int64_t count = call.input(2).toInt();
    if (count <= 0)
        fail("The number of values must be positive, but is {}.", count);
    const Tensor start = cast(scalarInput(call, 0), DType::Float64);
    const Tensor span = cast(scalarInput(call, 1), DType::Float64) - start;
    const Tensor shares =
        apply(Binary::Divide, cast(iota(count), DType::Float64), static_cast<double>(std::max<int64_t>(count - 1, 1)));
    call.setOutput(0, cast(start + span * shares, call.input(0).dtype()));
}

/// One branch gives it in place of a value that only the other computes, so nothing reads it.
void evaluateFakeParam(KernelCall &call)
{
    const auto dtype = call.attribute<DType>("dtype");
    const auto &shape = call.attribute<Shape>("shape");
    Dims dims = shape.dims();
    std::ranges::replace(dims, unknownDim, 0);
    call.setOutput(0, isHandle(dtype) ? Tensor::holding(dtype, std::make_shared<TensorList>())
                                      : Tensor::zeros(dtype, dims));
}

Tensor placesOfLetters(const std::string &letters, const std::string &within)
{
    Dims places;
    for (const char letter : letters)
        places.push_back(std::ranges::find(within, letter) - within.begin());
    return intVector(DType::Int64, places);
}

/// The entries of a vector, or the rows of a matrix, from one data format to another; perhaps only the spatial ones.
void evaluateFormatPermutation(KernelCall &call)
{
    std::string from = call.attribute<std::string>("src_format");
    std::string to = call.attribute<std::string>("dst_format");
    if (call.input(0).dim(0) == std::ssize(from) - 2) {
        for (std::string *format : {&from, &to})
            std::erase_if(*format, [](char axis) { return axis == 'N' || axis == 'C'; });
    }
    sameDim(call.input(0).dim(0), sameDim(std::ssize(from), std::ssize(to)));
    call.setOutput(0, gather(call.input(0), placesOfLetters(to, from)));
}

void addMakers(const Family &family)
{
    family.add(
        {"Fill"}, [](InferCall &call) { call.setShape(0, call.shapeFromValue(0)); },
        [](KernelCall &call) { call.setOutput(0, fill(shapeArgument(call, 0), call.input(1))); }, secondInput);
    family.add(
        {"ZerosLike"}, [](InferCall &call) { call.output(0) = call.type(0); },
        [](KernelCall &call) {
            const Tensor &x = call.input(0);
            call.setOutput(0, x.handle() ? zerosLikeList(x) : Tensor::zeros(x.dtype(), x.dims()));
        });
    family.add(
        {"Empty"}, [](InferCall &call) { call.setShape(0, call.shapeFromValue(0)); },
        [](KernelCall &call) { call.setOutput(0, Tensor::zeros(call.attribute<DType>("dtype"), vectorOf(call, 0))); });
    family.add(
        {"FakeParam"}, [](InferCall &call) { call.setShape(0, call.attribute<Shape>("shape")); }, evaluateFakeParam);
    family.add({"OnesLike"}, inferSameShape, [](KernelCall &call) {
        call.setOutput(0, fill(call.input(0).dims(), scalarOf(call.input(0).dtype(), 1)));
    });
    family.add({"Range"}, inferRange, evaluateRange);
    family.add({"LinSpace"}, [](InferCall &call) { call.setShape(0, Dims{dimFromValue(call, 2)}); }, evaluateLinSpace);
    family.add(
        {"Tile"}, inferTile, [](KernelCall &call) { call.setOutput(0, tile(call.input(0), vectorOf(call, 1))); },
        firstInput);
    family.add(
        {"BroadcastTo"}, inferBroadcastTo,
        [](KernelCall &call) { call.setOutput(0, broadcastTo(call.input(0), sizesOf(call, 1))); }, firstInput);
}

void addReshapes(const Family &family)
{
    family.add(
        {"StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "GuaranteeConst", "DebugGradientIdentity"},
        [](InferCall &call) { call.output(0) = call.type(0); }, passInputOn, firstInput);
    family.add(
        {"Reshape"}, [](InferCall &call) { call.setShape(0, reshapedShape(call.shape(0), call.shapeFromValue(1))); },
        [](KernelCall &call) {
            call.setOutput(0, call.input(0).reshaped(reshapedDims(call.input(0).dims(), shapeArgument(call, 1))));
        },
        firstInput);
    family.add(
        {"ExpandDims"}, inferExpandDims,
        [](KernelCall &call) {
            const Tensor &x = call.input(0);
            call.setOutput(0, x.reshaped(unsqueezedDims(x.dims(), Dims{call.input(1).toInt()})));
        },
        firstInput);
    family.add(
        {"Squeeze"}, inferSqueeze,
        [](KernelCall &call) {
            const Tensor &x = call.input(0);
            call.setOutput(0, x.reshaped(squeezedDims(x.dims(), call.attribute<Ints>("squeeze_dims"))));
        },
        firstInput);
}

void inferPack(InferCall &call)
{
    const Shape part = commonShape(call, 0, call.inputCount());
    if (part.hasRank())
        call.setShape(0, oneHotDims(part.dims(), call.inputCount(), call.attribute<int64_t>("axis")));
}

void inferUnpack(InferCall &call)
{
    for (int index = 0; index < call.outputCount() && haveRanks(call, 1); ++index)
        call.setShape(index, reducedDims(call.shape(0).dims(), Dims{call.attribute<int64_t>("axis")}, false));
}

void setSplitShapes(InferCall &call, const Shape &shape, std::optional<int64_t> axis, const Dims &sizes)
{
    for (int index = 0; index < call.outputCount() && shape.hasRank(); ++index)
        call.setShape(index, axis ? withDim(shape.dims(), normalizeAxis(*axis, shape.rank()), sizes[index])
                                  : Shape::ofRank(shape.rank()));
}

int64_t dimAlong(const Shape &shape, std::optional<int64_t> axis)
{
    return shape.hasRank() && axis ? shape.dim(normalizeAxis(*axis, shape.rank())) : unknownDim;
}

Dims evenSizes(int64_t dim, int count)
{
    return Dims(count, divideDim(dim, count));
}

/// One of SplitV's sizes may be -1, for what the others leave.
Dims completedSizes(Dims sizes, int64_t dim, int count)
{
    if (std::ssize(sizes) != count)
        fail("There are {} sizes for {} outputs.", sizes.size(), count);
    if (dim == unknownDim || std::ranges::count(sizes, -1) != 1)
        return sizes;
    int64_t given = 0;
    for (const int64_t size : sizes)
        given = addDims(given, std::max<int64_t>(size, 0));
    *std::ranges::find(sizes, -1) = dim - given;
    return sizes;
}

void inferSplitV(InferCall &call)
{
    const std::optional<int64_t> axis = knownInt(call, 2);
    const Shape sizes = call.shapeFromValue(1);
    setSplitShapes(call, call.shape(0), axis,
                   completedSizes(sizes.hasRank() ? sizes.dims() : Dims(call.outputCount(), unknownDim),
                                  dimAlong(call.shape(0), axis), call.outputCount()));
}

void addJoins(const Family &family)
{
    family.add(
        {"ConcatV2"},
        [](InferCall &call) {
            const int last = call.inputCount() - 1;
            call.setShape(0, concatShape(call, 0, last, knownInt(call, last)));
        },
        [](KernelCall &call) {
            const int last = call.inputCount() - 1;
            call.setOutput(0, concat(inputsOf(call, 0, last), call.input(last).toInt()));
        },
        InputRange{0, -1});
    family.add(
        {"Concat"},
        [](InferCall &call) { call.setShape(0, concatShape(call, 1, call.inputCount(), knownInt(call, 0))); },
        [](KernelCall &call) {
            call.setOutput(0, concat(inputsOf(call, 1, call.inputCount()), call.input(0).toInt()));
        },
        InputRange{1, 0});
    family.add(
        {"Pack"}, inferPack,
        [](KernelCall &call) {
            call.setOutput(0, stack(inputsOf(call, 0, call.inputCount()), call.attribute<int64_t>("axis")));
        },
        allInputs);
    family.add(
        {"Unpack"}, inferUnpack,
        [](KernelCall &call) { setOutputs(call, unstack(call.input(0), call.attribute<int64_t>("axis"))); },
        firstInput);
    family.add(
        {"Split"},
        [](InferCall &call) {
            const std::optional<int64_t> axis = knownInt(call, 0);
            setSplitShapes(call, call.shape(1), axis, evenSizes(dimAlong(call.shape(1), axis), call.outputCount()));
        },
        [](KernelCall &call) {
            const int64_t axis = call.input(0).toInt();
            const Tensor &x = call.input(1);
            setOutputs(call, split(x, axis, evenSizes(dimAlong(x.dims(), axis), call.outputCount())));
        },
        secondInput);
    family.add(
        {"SplitV"}, inferSplitV,
        [](KernelCall &call) {
            const int64_t axis = call.input(2).toInt();
            const Tensor &x = call.input(0);
            setOutputs(call,
                       split(x, axis, completedSizes(vectorOf(call, 1), dimAlong(x.dims(), axis), call.outputCount())));
        },
        firstInput);
}

void inferTranspose(InferCall &call)
{
    if (const std::optional<Dims> permutation = knownInts(call, 1))
        call.setShape(0, transposedDims(dimsAtRank(call, 0, rankOf(*permutation)), *permutation));
    else if (const Shape spelled = call.shapeFromValue(1); spelled.hasRank())
        call.setShape(0, Shape::ofRank(spelled.rank()));
    else
        inferSameRank(call);
}

void evaluateReverse(KernelCall &call)
{
    sameDims(call.input(1).dims(), {call.input(0).rank()});
    call.setOutput(0, reverse(call.input(0), nonZeroCoordinates(call.input(1)).toInts()));
}

void evaluateRoll(KernelCall &call)
{
    sameDims(call.input(1).dims(), call.input(2).dims());
    const Dims shifts = shapeArgument(call, 1);
    const Dims axes = shapeArgument(call, 2);
    Tensor result = call.input(0);
    for (size_t i = 0; i < axes.size(); ++i)
        result = roll(result, axes[i], shifts[i]);
    call.setOutput(0, std::move(result));
}

void addPermutations(const Family &family)
{
    family.add(
        {"Transpose"}, inferTranspose,
        [](KernelCall &call) { call.setOutput(0, transpose(call.input(0), vectorOf(call, 1))); }, firstInput);
    family.add({"ConjugateTranspose"}, inferTranspose, [](KernelCall &call) {
        call.setOutput(0, apply(Unary::Conjugate, transpose(call.input(0), vectorOf(call, 1))));
    });
    family.add({"Reverse"}, inferSameShape, evaluateReverse, firstInput);
    family.add(
        {"ReverseV2"}, inferSameShape,
        [](KernelCall &call) { call.setOutput(0, reverse(call.input(0), vectorOf(call, 1))); }, firstInput);
    family.add(
        {"ReverseSequence"}, inferSameShape,
        [](KernelCall &call) {
            call.setOutput(0, reverseSequences(call.input(0), vectorOf(call, 1), call.attribute<int64_t>("seq_dim"),
                                               call.attribute<int64_t>("batch_dim")));
        },
        firstInput);
    family.add({"DataFormatVecPermute"}, inferSameShape, evaluateFormatPermutation, firstInput);
    family.add({"DataFormatDimMap"}, inferSameShape, [](KernelCall &call) {
        const Tensor places =
            placesOfLetters(call.attribute<std::string>("src_format"), call.attribute<std::string>("dst_format"));
        call.setOutput(0, cast(gather(places, call.input(0), 0, 0, Negative::FromEnd), call.input(0).dtype()));
    });
    family.add({"Roll"}, inferSameShape, evaluateRoll, firstInput);
}

} // namespace

void addShapeOps(OpRegistry &ops)
{
    const Family family(ops, Category::Shape);
    addShapeQueries(family);
    addMakers(family);
    addReshapes(family);
    addJoins(family);
    addPermutations(family);
}

} // namespace switchyard::tensorflow_ops
