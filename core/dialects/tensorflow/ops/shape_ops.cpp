#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/dialects/tensorflow/ops/ragged_variants.h"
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

void inferConcatOffset(InferCall &call)
{
    for (int index = 0; index < call.outputCount(); ++index)
        call.setShape(index, dimsAtRank(call, index + 1, 1));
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

Tensor evaluateRange(KernelCall &call)
{
    const Tensor result = range(call.input(0), call.input(1), call.input(2));
    if (result.size() == 0 && call.input(0).toDouble() != call.input(1).toDouble())
        fail("A range from {} in steps of {} never reaches {}.", call.input(0).toDouble(), call.input(2).toDouble(),
             call.input(1).toDouble());
    return result;
}

Tensor evaluateLinSpace(KernelCall &call)
{
    const int64_t count = call.input(2).toInt();
    if (count <= 0)
        fail("The number of values must be positive, but is {}.", count);
    const Tensor start = cast(scalarInput(call, 0), DType::Float64);
    const Tensor span = cast(scalarInput(call, 1), DType::Float64) - start;
    const Tensor shares =
        apply(Binary::Divide, cast(iota(count), DType::Float64), static_cast<double>(std::max<int64_t>(count - 1, 1)));
    return cast(start + span * shares, call.input(0).dtype());
}

/// One branch gives it in place of a value that only the other computes, so nothing reads it.
Tensor evaluateFakeParam(KernelCall &call)
{
    const auto dtype = call.attribute<DType>("dtype");
    const auto &shape = call.attribute<Shape>("shape");
    Dims dims = shape.dims();
    std::ranges::replace(dims, unknownDim, 0);
    return isHandle(dtype) ? Tensor::holding(dtype, std::make_shared<TensorList>()) : Tensor::zeros(dtype, dims);
}

Tensor placesOfLetters(const std::string &letters, const std::string &within)
{
    Dims places;
    for (const char letter : letters)
        places.push_back(std::ranges::find(within, letter) - within.begin());
    return intVector(DType::Int64, places);
}

/// The entries of a vector, or the rows of a matrix, from one data format to another; perhaps only the spatial ones.
Tensor evaluateFormatPermutation(KernelCall &call)
{
    std::string from = call.attribute<std::string>("src_format");
    std::string to = call.attribute<std::string>("dst_format");
    if (call.input(0).dim(0) == std::ssize(from) - 2) {
        for (std::string *format : {&from, &to})
            std::erase_if(*format, [](char axis) { return axis == 'N' || axis == 'C'; });
    }
    sameDim(call.input(0).dim(0), sameDim(std::ssize(from), std::ssize(to)));
    return gather(call.input(0), placesOfLetters(to, from));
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

int64_t dimAlong(const Shape &shape, std::optional<int64_t> axis)
{
    return shape.hasRank() && axis ? shape.dim(normalizeAxis(*axis, shape.rank())) : unknownDim;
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

/// Split takes the axis and the tensor, and makes even parts. SplitV takes the tensor, the sizes and the axis.
template <bool isEven>
void inferSplit(InferCall &call)
{
    const Shape &shape = call.shape(isEven ? 1 : 0);
    const std::optional<int64_t> axis = knownInt(call, isEven ? 0 : 2);
    const int count = call.outputCount();
    const int64_t dim = dimAlong(shape, axis);
    const Shape given = isEven ? Dims(count, divideDim(dim, count)) : call.shapeFromValue(1);
    const Dims sizes = completedSizes(given.hasRank() ? given.dims() : Dims(count, unknownDim), dim, count);
    for (int index = 0; index < count && shape.hasRank(); ++index)
        call.setShape(index, axis ? withDim(shape.dims(), normalizeAxis(*axis, shape.rank()), sizes[index])
                                  : Shape::ofRank(shape.rank()));
}

template <bool isEven>
void evaluateSplit(KernelCall &call)
{
    const Tensor &x = call.input(isEven ? 1 : 0);
    const int64_t axis = call.input(isEven ? 0 : 2).toInt();
    const int count = call.outputCount();
    const int64_t dim = dimAlong(x.dims(), axis);
    const Dims sizes = isEven ? Dims(count, divideDim(dim, count)) : completedSizes(vectorOf(call, 1), dim, count);
    setOutputs(call, split(x, axis, sizes));
}

/// Concat takes the axis first, and ConcatV2 last.
template <bool isAxisFirst>
Shape inferConcat(InferCall &call)
{
    const int count = call.inputCount() - 1;
    return concatShape(call, isAxisFirst, isAxisFirst + count, knownInt(call, isAxisFirst ? 0 : count));
}

template <bool isAxisFirst>
Tensor evaluateConcat(KernelCall &call)
{
    const int count = call.inputCount() - 1;
    return concat(inputsOf(call, isAxisFirst, isAxisFirst + count), call.input(isAxisFirst ? 0 : count).toInt());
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

Tensor evaluateRoll(KernelCall &call)
{
    sameDims(call.input(1).dims(), call.input(2).dims());
    const Dims shifts = shapeArgument(call, 1);
    const Dims axes = shapeArgument(call, 2);
    Tensor result = call.input(0);
    for (size_t i = 0; i < axes.size(); ++i)
        result = roll(result, axes[i], shifts[i]);
    return result;
}

} // namespace

void addShapeOps(OpRegistry &ops)
{
    const Family family(ops, Category::Shape);
    const Family copiers = family.copying(firstInput);

    family.add({"Shape", "ShapeN"}, inferShapes, [](KernelCall &call) {
        for (int index = 0; index < call.outputCount(); ++index)
            call.setOutput(index, intVector(call.attribute<DType>("out_type"), dimsInTensorFlow(call.input(index))));
    });
    family.add({"Size"}, inferSize, [](KernelCall &call) {
        return intVector(call.attribute<DType>("out_type"), {elementCount(dimsInTensorFlow(call.input(0)))})
            .reshaped({});
    });
    family.add({"Rank"}, inferRank,
               [](KernelCall &call) { return Tensor::scalar<int32_t>(rankOf(dimsInTensorFlow(call.input(0)))); });
    copiers.add({"EnsureShape"}, inferEnsureShape, evaluateEnsureShape);
    family.add({"BroadcastArgs"}, inferBroadcastArgs, [](KernelCall &call) {
        return intVector(call.input(0).dtype(), broadcastDims(sizesOf(call, 0), sizesOf(call, 1)));
    });
    family.add({"BroadcastGradientArgs"}, inferTwoVectors, evaluateBroadcastGradientArgs);
    family.add({"ConcatOffset"}, inferConcatOffset, evaluateConcatOffset);

    family.copying(secondInput).add({"Fill"}, inferSpelledBy<0>, [](KernelCall &call) {
        return fill(shapeArgument(call, 0), call.input(1));
    });
    family.add({"ZerosLike"}, inferSameType, [](KernelCall &call) {
        const Tensor &x = call.input(0);
        return x.handle() ? zerosLikeList(x) : Tensor::zeros(x.dtype(), x.dims());
    });
    family.add({"Empty"}, inferSpelledBy<0>,
               [](KernelCall &call) { return Tensor::zeros(call.attribute<DType>("dtype"), vectorOf(call, 0)); });
    family.add({"FakeParam"}, [](InferCall &call) { return call.attribute<Shape>("shape"); }, evaluateFakeParam);
    family.add({"OnesLike"}, inferSameShape,
               [](KernelCall &call) { return fill(call.input(0).dims(), scalarOf(call.input(0).dtype(), 1)); });
    family.add({"Range"}, inferRange, evaluateRange);
    family.add({"LinSpace"}, [](InferCall &call) { return Dims{dimFromValue(call, 2)}; }, evaluateLinSpace);
    copiers.add({"Tile"}, inferTile, [](KernelCall &call) { return tile(call.input(0), vectorOf(call, 1)); });
    copiers.add({"BroadcastTo"}, inferBroadcastTo,
                [](KernelCall &call) { return broadcastTo(call.input(0), sizesOf(call, 1)); });

    copiers.add({"StopGradient", "PreventGradient", "Snapshot", "DeepCopy", "GuaranteeConst", "DebugGradientIdentity"},
                inferSameType, passInputOn);
    const auto inferReshape = [](InferCall &call) { return reshapedShape(call.shape(0), call.shapeFromValue(1)); };
    copiers.add({"Reshape"}, inferReshape, [](KernelCall &call) {
        return call.input(0).reshaped(reshapedDims(call.input(0).dims(), shapeArgument(call, 1)));
    });
    copiers.add({"ExpandDims"}, inferExpandDims, [](KernelCall &call) {
        return call.input(0).reshaped(unsqueezedDims(call.input(0).dims(), Dims{call.input(1).toInt()}));
    });
    copiers.add({"Squeeze"}, inferSqueeze, [](KernelCall &call) {
        return call.input(0).reshaped(squeezedDims(call.input(0).dims(), call.attribute<Ints>("squeeze_dims")));
    });

    family.copying({0, -1}).add({"ConcatV2"}, inferConcat<false>, evaluateConcat<false>);
    family.copying({1, 0}).add({"Concat"}, inferConcat<true>, evaluateConcat<true>);
    family.copying(allInputs).add({"Pack"}, inferPack, [](KernelCall &call) {
        return stack(inputsOf(call, 0, call.inputCount()), call.attribute<int64_t>("axis"));
    });
    copiers.add({"Unpack"}, inferUnpack,
                [](KernelCall &call) { setOutputs(call, unstack(call.input(0), call.attribute<int64_t>("axis"))); });
    family.copying(secondInput).add({"Split"}, inferSplit<true>, evaluateSplit<true>);
    copiers.add({"SplitV"}, inferSplit<false>, evaluateSplit<false>);

    copiers.add({"Transpose"}, inferTranspose,
                [](KernelCall &call) { return transpose(call.input(0), vectorOf(call, 1)); });
    family.add({"ConjugateTranspose"}, inferTranspose,
               [](KernelCall &call) { return apply(Unary::Conjugate, transpose(call.input(0), vectorOf(call, 1))); });
    copiers.add({"Reverse"}, inferSameShape, [](KernelCall &call) {
        sameDims(call.input(1).dims(), {call.input(0).rank()});
        return reverse(call.input(0), nonZeroCoordinates(call.input(1)).toInts());
    });
    copiers.add({"ReverseV2"}, inferSameShape,
                [](KernelCall &call) { return reverse(call.input(0), vectorOf(call, 1)); });
    copiers.add({"ReverseSequence"}, inferSameShape, [](KernelCall &call) {
        return reverseSequences(call.input(0), vectorOf(call, 1), call.attribute<int64_t>("seq_dim"),
                                call.attribute<int64_t>("batch_dim"));
    });
    copiers.add({"DataFormatVecPermute"}, inferSameShape, evaluateFormatPermutation);
    family.add({"DataFormatDimMap"}, inferSameShape, [](KernelCall &call) {
        const Tensor places =
            placesOfLetters(call.attribute<std::string>("src_format"), call.attribute<std::string>("dst_format"));
        return cast(gather(places, call.input(0), 0, 0, Negative::FromEnd), call.input(0).dtype());
    });
    copiers.add({"Roll"}, inferSameShape, evaluateRoll);
}

} // namespace switchyard::tensorflow_ops
