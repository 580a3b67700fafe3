#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/ops/pure_ops.h"

namespace switchyard::lowering {
namespace {

/// Only ReduceSum takes its axes at run time.
Term reduceAsAsked(std::string_view name, Term x, C c, bool keepDims = false)
{
    keepDims |= c.attribute<bool>("keep_dims");
    if (!c[1].constant() && tensorflow_ops::reducesAllAxes(c.node()))
        return keepDims ? op(name, {x}) : reduceAll(name, flattened(x));
    if (!c[1].constant() && name == "ReduceSum") {
        const Term axes = floorMod(joined(x, {c[1]}), maximum(rankOf(x), 1));
        return op(name, {x, axes}, {{"keepdims", int64_t{keepDims}}, {"noop_with_empty_axes", 1}});
    }
    return reduce(name, x, c.ints(1), keepDims);
}

/// ONNX Runtime takes a ReduceMean of a Pow for part of a layer normalisation, whatever the exponent and the shapes.
bool isPower(Term x)
{
    while (x.madeBy("Cast") || x.madeBy("Transpose"))
        x = x.operand(0);
    return x.madeBy("Pow");
}

/// ONNX Runtime's mean of nothing is 0, and TensorFlow's is NaN.
Term mean(C c)
{
    const Term x = c[0];
    const auto hasElements = [&x](int64_t axis) { return x.shape().dim(static_cast<int>(axis)) > 0; };
    if (isFloat(x.dtype()) && !isPower(x) && c[1].constant() && std::ranges::all_of(c.ints(1), hasElements))
        return reduceAsAsked("ReduceMean", x, c);
    const DType wide = isFloat(x.dtype()) ? (x.dtype() == DType::Float64 ? x.dtype() : DType::Float32) : DType::Int64;
    const Term sum = reduceAsAsked("ReduceSum", cast(x, wide), c);
    const Term count = c[1].constant() && x.shape().hasRank()
                           ? productOf(gather(shapeOf(x), x.ints(distinctAxes(x, c.ints(1)))))
                           : sizeOf(x) / maximum(sizeOf(sum), 1);
    return cast(sum / (isFloat(wide) ? cast(count, wide) : maximum(count, 1)), x.dtype());
}

/// ONNX Runtime's extremes go wrong on int64 values beyond int32, so the upper halves decide, and then the lower.
Term wideExtreme(C c)
{
    constexpr double half = 0x1p31;
    const std::string name = "Reduce" + c.opName();
    const Term rest = floorMod(c[0], 2 * half);
    const Term upper = cast((c[0] - rest) / (2 * half), DType::Int32);
    const Term lower = where(equal(upper, reduceAsAsked(name, upper, c, true)), cast(rest - half, DType::Int32),
                             c.opName() == "Max" ? INT32_MIN : INT32_MAX);
    return asInt64(reduceAsAsked(name, upper, c)) * (2 * half) + (asInt64(reduceAsAsked(name, lower, c)) + half);
}

/// ONNX Runtime's extremes pass over NaN, and are 0 for no integers. A sum of sizes is NaN just if one of them is.
Term extreme(C c)
{
    const DType dtype = c[0].dtype();
    const Term found = needsInt64(c[0]) ? wideExtreme(c) : reduceAsAsked("Reduce" + c.opName(), c[0], c);
    if (!isFloat(dtype))
        return where(sizeOf(c[0]) > 0, found,
                     c.builder().constant(c.opName() == "Max" ? math::lowestOf(dtype) : math::highestOf(dtype)));
    const Term total = reduceAsAsked("ReduceL1", c[0], c);
    return where(op("IsNaN", {total}), total, found);
}

Term countOf(Term mask, C c)
{
    return reduceAsAsked("ReduceSum", cast(mask, DType::Int32), c);
}

Term argReduce(C c)
{
    const int64_t axis = c[0].shape().hasRank() ? math::normalizeAxis(c.integer(1), c[0].rank()) : c.integer(1);
    return narrowed(op(c.opName(), {c[0]}, {{"axis", axis}, {"keepdims", 0}}), c.outputDType());
}

Term cumulativeProduct(C c)
{
    const int axis = math::normalizeAxis(c.integer(1), c[0].rank());
    const Term rows = moveAxis(c[0], axis, 0);
    const Term count = dimOf(rows, 0);
    const auto inOrder = [&](Term index) { return c.attribute<bool>("reverse") ? count - 1 - index : index; };
    const auto step = [&](Term index, const Terms &carried) -> Trip {
        const Term product = carried[0] * gather(rows, inOrder(index));
        return {{product}, {c.attribute<bool>("exclusive") ? carried[0] : product}};
    };
    const Term products = c.builder().loop(count, {}, {expand(rows.like(1), {dimsOf(rows, 1)})}, step)[1];
    return moveAxis(gather(reshape(products, {shapeOf(rows)}), inOrder(iota(count))), 0, axis);
}

Terms crossEntropy(C c)
{
    const Term logarithms = op("LogSoftmax", {expand(c[0], {shapeOf(c[1])})});
    return {reduce("ReduceSum", c[1] * -logarithms, {1}), op("Exp", {logarithms}) - c[1]};
}

Terms sparseCrossEntropy(C c)
{
    const Term logarithms = op("LogSoftmax", {c.atRank(0, 2)});
    const Term labels = unsqueeze(asInt64(c.atRank(1, 1)), {1});
    return {-squeeze(op("GatherElements", {logarithms, labels}, {{"axis", 1}}), {1}),
            op("Exp", {logarithms}) - cast(equal(labels, iota(dimOf(logarithms, 1))), c.outputDType())};
}

} // namespace

void addReductionRules(Rules &rules)
{
    rules.add({"Sum", "Prod"}, [](C c) { return reduceAsAsked("Reduce" + c.opName(), c[0], c); });
    rules.add({"Min", "Max"}, extreme);
    rules.add({"Mean"}, mean);
    rules.add({"EuclideanNorm"}, [](C c) {
        const Term x = isFloat(c[0].dtype()) ? c[0] : cast(c[0], DType::Float64);
        return cast(op("Sqrt", {reduceAsAsked("ReduceSum", x * x, c)}), c.outputDType());
    });
    rules.add({"All"}, [](C c) { return equal(countOf(~c[0], c), 0); });
    rules.add({"Any"}, [](C c) { return countOf(c[0], c) > 0; });
    rules.add({"ArgMin", "ArgMax"}, argReduce);
    rules.add({"Cumsum"}, [](C c) {
        return op("CumSum", {c[0], asScalar(c[1])},
                  {{"exclusive", int64_t{c.attribute<bool>("exclusive")}},
                   {"reverse", int64_t{c.attribute<bool>("reverse")}}});
    });
    rules.add({"Cumprod"}, cumulativeProduct);
    rules.add({"L2Loss"}, [](C c) { return reduceAll("ReduceSum", c[0] * c[0]) * 0.5; });
    rules.add({"SoftmaxCrossEntropyWithLogits"}, crossEntropy);
    rules.add({"SparseSoftmaxCrossEntropyWithLogits"}, sparseCrossEntropy);
}

} // namespace switchyard::lowering
