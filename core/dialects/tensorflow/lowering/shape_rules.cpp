#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/indexing.h"
#include "core/tensor/reduce.h"

#include <numeric>

namespace switchyard::lowering {
namespace {

/// A large constant of one value stays small.
Term constant(C c)
{
    constexpr int64_t maxRepeats = 1024;
    const Tensor *value = constantOf(c.node());
    if (!value)
        throw Error("its value is of a kind that ONNX does not have");
    const Tensor *head = value->repeatedHead();
    if (!head || head->size() > 1 || value->size() <= maxRepeats)
        return c.builder().constant(*value);
    const Term one = c.builder().constant(head->size() == 1 ? head->reshaped({}) : Tensor::zeros(value->dtype(), {}));
    return expand(one, {one.ints(value->dims())});
}

Terms shapes(C c)
{
    Terms outputs = c.inputs(0, c.inputCount());
    for (Term &output : outputs)
        output = narrowed(shapeOf(output), c.outputDType());
    return outputs;
}

/// Both of two shapes, with ones in front of the shorter.
Terms alignedShapes(C c)
{
    const Term rank = maximum(sizeOf(c[0]), sizeOf(c[1]));
    const auto aligned = [&](Term shape) {
        return joined(shape, {expand(rank.integer(1), {rank - sizeOf(shape)}), shape});
    };
    return {aligned(c[0]), aligned(c[1])};
}

Terms broadcastGradientArgs(C c)
{
    Terms outputs = alignedShapes(c);
    const Term differences = reduceAll("ReduceSum", asInt64(~equal(outputs[0], outputs[1])));
    const Term differ = (differences > 0) | ~equal(sizeOf(c[0]), sizeOf(c[1]));
    for (Term &output : outputs)
        output = narrowed(placesOf(equal(output, 1) & differ), c.outputDType());
    return outputs;
}

Terms concatOffsets(C c)
{
    const Term rank = sizeOf(c[1]);
    const Term isAxis = cast(equal(iota(rank), floorMod(asInt64(c[0]), rank)), c.outputDType());
    Terms offsets = {isAxis * 0};
    for (int index = 1; index < c.outputCount(); ++index)
        offsets.push_back(offsets.back() + isAxis * c[index]);
    return offsets;
}

/// ONNX Runtime counts a Range in float64 and adds up its steps, so floats drift and may get one element more. It also
/// turns a Gather by a Range into a Slice, for which a limit of -1 is the end. So only steps of 1 are left to it.
Term range(C c)
{
    const DType dtype = c.outputDType();
    const Term start = asScalar(c[0]);
    const Term limit = asScalar(c[1]);
    const Term step = asScalar(c[2]);
    if (isFloat(dtype))
        return start + cast(iota(op("Ceil", {(limit - start) / step})), dtype) * step;
    if (step.constant() && step.constant()->toInt() == 1)
        return op("Range", {start, limit, step});
    const Term stride = asInt64(step);
    const Term span = asInt64(limit) - asInt64(start);
    const Term count = span / stride + asInt64(~equal(floorMod(span, stride), 0));
    return narrowed(iota(count) * stride + asInt64(start), dtype);
}

Term linSpace(C c)
{
    const Term count = asInt64(c[2]);
    const Term shares = cast(iota(count), DType::Float64) / cast(maximum(count - 1, 1), DType::Float64);
    return c[0] + (c[1] - c[0]) * cast(shares, c.outputDType());
}

/// What a -1 stands for, if each other size is a number or a dimension of `x` itself, as in [batch, -1].
Term restBesideOwnDims(Term x, const Terms &others)
{
    Terms open;
    int64_t count = 1;
    for (int axis = 0; axis < x.shape().rank(); ++axis) {
        if (x.shape().dim(axis) == unknownDim)
            open.push_back(dimOf(x, axis));
        else
            count *= x.shape().dim(axis);
    }
    Term copied = x.integer(1);
    int64_t divisor = 1;
    for (const Term &size : others) {
        const auto own = std::ranges::find_if(open, [&size](Term dim) { return dim.isSameAs(size); });
        if (size.constant()) {
            divisor *= size.constant()->toInt();
        } else if (own == open.end()) {
            return {};
        } else {
            open.erase(own);
            copied = size * copied;
        }
    }
    if (!x.shape().hasRank() || count == 0 || divisor <= 0)
        return {};
    const int64_t common = std::gcd(count, divisor);
    Term rest = x.integer(count / common);
    for (const Term &dim : open)
        rest = maximum(dim, 1 - copied) * rest;
    return rest / x.integer(divisor / common);
}

/// ONNX cannot work out a -1 beside a 0, as in an empty batch. TensorFlow then leaves the zeros out on both sides.
Term withRestSpelledOut(Term x, Term dims)
{
    Terms sizes;
    for (int64_t place = 0; dims.shape().rank() == 1 && place < dims.shape().dim(0); ++place)
        sizes.push_back(elementOf(dims, place));
    const auto numberIn = [](Term size) { return size.constant() ? size.constant()->toInt() : 0; };
    const auto rest = std::ranges::find(sizes, -1, numberIn);
    if (rest == sizes.end() || std::ranges::count(sizes, 0, numberIn) == 0)
        return dims;
    Terms others = sizes;
    others.erase(others.begin() + (rest - sizes.begin()));
    *rest = restBesideOwnDims(x, others);
    if (!*rest)
        *rest = where(equal(productOf(dims), 0), productOf(maximum(shapeOf(x), 1)) / productOf(maximum(dims, 1)), -1);
    return joined(x, Pieces(sizes.begin(), sizes.end()));
}

Term reshaped(C c)
{
    const Shape &result = c.node().outputs[0].shape;
    if (result.isFullyKnown())
        return reshape(c[0], {c[0].ints(result.dims())});
    return reshape(c[0], {withRestSpelledOut(c[0], asInt64(c[1]))});
}

Term squeezed(C c)
{
    const Ints &axes = c.attribute<Ints>("squeeze_dims");
    return axes.empty() ? op("Squeeze", {c[0]}) : squeeze(c[0], distinctAxes(c[0], Dims(axes.begin(), axes.end())));
}

Terms unpack(C c)
{
    Terms parts;
    for (int index = 0; index < c.outputCount(); ++index)
        parts.push_back(gather(c[0], c[0].integer(index), c.attribute<int64_t>("axis")));
    return parts;
}

/// One of the sizes may be -1, for what the others leave.
Terms splitBySizes(C c)
{
    const int64_t axis = c.integer(2);
    Term sizes = asInt64(c[1]);
    if (!sizes.constant() || std::ranges::count(c.ints(1), -1) > 0)
        sizes = where(sizes < 0, dimOf(c[0], axis) - reduceAll("ReduceSum", maximum(sizes, 0)), sizes);
    return opWithOutputs(c.outputCount(), "Split", {c[0], sizes}, {{"axis", axis}});
}

Term reversed(Term x, const Dims &axes)
{
    if (axes.empty() || std::ranges::count(x.shape().dims(), 0) > 0)
        return x;
    const auto each = [&](int64_t number) { return x.ints(Dims(axes.size(), number)); };
    return op("Slice", {x, each(-1), each(INT64_MIN), x.ints(axes), each(-1)});
}

Term reverseSequence(C c)
{
    const int rank = c[0].rank();
    Dims order = {math::normalizeAxis(c.attribute<int64_t>("seq_dim"), rank),
                  math::normalizeAxis(c.attribute<int64_t>("batch_dim"), rank)};
    const bool isBatchFirst = order[1] < order[0];
    std::ranges::sort(order);
    order = math::joinDims(order, math::reducedDims(math::axisRange(0, rank), order, false));
    Dims back(rank);
    for (int axis = 0; axis < rank; ++axis)
        back[order[axis]] = axis;
    // ONNX Runtime leaves a sequence of length 0 unwritten, and reversing one element changes as little.
    const Term x = transpose(c[0], order);
    const Term lengths = minimum(maximum(asInt64(c[1]), 1), dimOf(x, isBatchFirst ? 1 : 0));
    return transpose(op("ReverseSequence", {x, lengths},
                        {{"batch_axis", isBatchFirst ? 0 : 1}, {"time_axis", isBatchFirst ? 1 : 0}}),
                     back);
}

Term roll(C c)
{
    Term x = c[0];
    const Term shifts = joined(x, {c[1]});
    for (int64_t index = 0; const int64_t axis : c.ints(2)) {
        const Term cut = floorMod(-elementOf(shifts, index++), maximum(dimOf(x, axis), 1));
        x = concat({slice(x, axis, cut), slice(x, axis, 0, cut)}, axis);
    }
    return x;
}

} // namespace

void addShapeRules(Rules &rules)
{
    rules.add({"Shape", "ShapeN"}, shapes);
    rules.add({"Size"}, [](C c) { return narrowed(sizeOf(c[0]), c.outputDType()); });
    rules.add({"Rank"}, [](C c) { return narrowed(rankOf(c[0]), DType::Int32); });
    rules.add({"BroadcastArgs"}, [](C c) {
        const Terms both = alignedShapes(c);
        return narrowed(where(equal(both[0], 1), both[1], both[0]), c.outputDType());
    });
    rules.add({"BroadcastGradientArgs"}, broadcastGradientArgs);
    rules.add({"ConcatOffset"}, concatOffsets);

    rules.add({"Const", "HostConst"}, constant);
    rules.add({"Fill"}, [](C c) { return expand(asScalar(c[1]), {c[0]}); });
    rules.add({"ZerosLike"}, [](C c) { return expand(c[0].like(0), {shapeOf(c[0])}); });
    rules.add({"Empty"}, [](C c) { return expand(c.builder().constant(Tensor::zeros(c.outputDType(), {})), {c[0]}); });
    rules.add({"OnesLike"}, [](C c) { return expand(c[0].like(1), {shapeOf(c[0])}); });
    rules.add({"Range"}, range);
    rules.add({"LinSpace"}, linSpace);
    rules.add({"Tile"}, [](C c) { return c[0].shape().rank() == 0 ? c[0] : op("Tile", {c[0], asInt64(c[1])}); });
    rules.add({"BroadcastTo"}, [](C c) { return expand(c[0], {c[1]}); });

    rules.add({"Identity", "IdentityN", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy",
               "GuaranteeConst", "DebugGradientIdentity", "EnsureShape", "Print"},
              [](C c) { return c.inputs(0, c.outputCount()); });
    rules.add({"Reshape"}, reshaped);
    rules.add({"ExpandDims"}, [](C c) { return op("Unsqueeze", {c[0], joined(c[0], {c[1]})}); });
    rules.add({"Squeeze"}, squeezed);
    rules.add({"ConcatV2"}, [](C c) { return concat(c.inputs(0, c.inputCount() - 1), c.integer(c.inputCount() - 1)); });
    rules.add({"Concat"}, [](C c) { return concat(c.inputs(1, c.inputCount()), c.integer(0)); });
    rules.add({"Pack"}, [](C c) { return stack(c.inputs(0, c.inputCount()), c.attribute<int64_t>("axis")); });
    rules.add({"Unpack"}, unpack);
    rules.add({"Split"}, [](C c) { return split(c[1], c.integer(0), c.outputCount()); });
    rules.add({"SplitV"}, splitBySizes);
    rules.add({"Transpose", "ConjugateTranspose"}, [](C c) {
        Dims permutation = c.ints(1);
        for (int64_t &axis : permutation)
            axis = math::normalizeAxis(axis, math::rankOf(permutation));
        return transpose(c[0], permutation);
    });
    rules.add({"Reverse"}, [](C c) { return reversed(c[0], math::nonZeroCoordinates(c.constant(1)).toInts()); });
    rules.add({"ReverseV2"}, [](C c) { return reversed(c[0], c.ints(1)); });
    rules.add({"ReverseSequence"}, reverseSequence);
    rules.add({"Roll"}, roll);
}

} // namespace switchyard::lowering
