#include "core/analysis/trip_count.h"
#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/reduce.h"

namespace switchyard::tensorflow_ops {
namespace {

Tensor reduceAsAsked(Reduction reduction, const Tensor &x, const KernelCall &call)
{
    return reduce(reduction, x, call.input(1).toInts(), call.attribute<bool>("keep_dims"));
}

template <Reduction reduction>
Tensor evaluateReduction(KernelCall &call)
{
    return reduceAsAsked(reduction, call.input(0), call);
}

Tensor evaluateEuclideanNorm(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor sizes = cast(apply(Unary::Abs, x), DType::Float64);
    return cast(apply(Unary::Sqrt, reduceAsAsked(Reduction::Sum, sizes * sizes, call)), x.dtype());
}

void inferArgReduction(InferCall &call)
{
    if (!haveRanks(call, 1))
        return;
    const std::optional<int64_t> axis = knownInt(call, 1);
    const Shape &shape = call.shape(0);
    call.setShape(0, reducedDims(axis ? shape.dims() : Dims(shape.rank(), unknownDim), Dims{axis.value_or(0)}, false));
}

template <Reduction reduction>
Tensor evaluateArgReduction(KernelCall &call)
{
    return cast(argReduce(reduction, call.input(0), call.input(1).toInt()), call.attribute<DType>("output_type"));
}

template <Binary op>
Tensor evaluateCumulative(KernelCall &call)
{
    return accumulate(op, call.input(0), call.input(1).toInt(), call.attribute<bool>("exclusive"),
                      call.attribute<bool>("reverse"));
}

void inferCrossEntropy(InferCall &call)
{
    const Dims dims =
        haveRanks(call, 2) ? broadcastDims(call.shape(0).dims(), call.shape(1).dims()) : Dims(2, unknownDim);
    requireRank(dims, 2, "The logits");
    setShapes(call, {{dims[0]}, dims});
}

void evaluateCrossEntropy(KernelCall &call)
{
    const Tensor &labels = call.input(1);
    const Dims dims = broadcastDims(call.input(0).dims(), labels.dims());
    requireRank(dims, 2, "The logits");
    const Tensor logarithms = logSoftmax(call.input(0) + Tensor::zeros(labels.dtype(), dims), 1);
    call.setOutput(0, reduce(Reduction::Sum, labels * apply(Unary::Negate, logarithms), Dims{1}, false));
    call.setOutput(1, apply(Unary::Exp, logarithms) - labels);
}

void inferSparseCrossEntropy(InferCall &call)
{
    const Dims dims = sameDims(dimsAtRank(call, 0, 2), {dimsAtRank(call, 1, 1)[0], unknownDim});
    setShapes(call, {{dims[0]}, dims});
}

void evaluateSparseCrossEntropy(KernelCall &call)
{
    const Tensor &logits = call.input(0);
    const Tensor &labels = call.input(1);
    requireRank(logits.dims(), 2, "The logits");
    requireRank(labels.dims(), 1, "The labels");
    const Tensor logarithms = logSoftmax(logits, 1);
    call.setOutput(0, apply(Unary::Negate, gather(logarithms, labels, 1, 1)));
    call.setOutput(1, apply(Unary::Exp, logarithms)
                          - oneHot(labels, logits.dim(1), 1, scalarOf(logits.dtype(), 1), scalarOf(logits.dtype(), 0)));
}

} // namespace

bool reducesAllAxes(const Node &node)
{
    const Node &axes = *node.inputs[1].node;
    if (!isTensorFlowOp(axes, "Range") || axes.inputs.size() != 3)
        return false;
    const Node &limit = *axes.inputs[1].node;
    return isTensorFlowOp(limit, "Rank") && limit.inputs.size() == 1 && limit.inputs[0] == node.inputs[0]
           && isConstantInt(axes.inputs[0], 0) && isConstantInt(axes.inputs[2], 1);
}

void inferReduction(InferCall &call)
{
    const bool keepDims = call.attribute<bool>("keep_dims");
    const std::optional<Dims> axes = knownInts(call, 1);
    if (axes && haveRanks(call, 1))
        call.setShape(0, reducedDims(call.shape(0).dims(), *axes, keepDims));
    else if (!keepDims && call.hasInput(1) && reducesAllAxes(call.node()))
        inferScalar(call);
    else
        call.setShape(0, shapeReducedSomehow(call, keepDims));
}

void addReductionOps(OpRegistry &ops)
{
    const Family arithmetic(ops, Category::Math);
    arithmetic.add({"Sum"}, inferReduction, evaluateReduction<Reduction::Sum>);
    arithmetic.add({"Prod"}, inferReduction, evaluateReduction<Reduction::Product>);
    arithmetic.add({"Mean"}, inferReduction, evaluateReduction<Reduction::Mean>);
    arithmetic.add({"Min"}, inferReduction, evaluateReduction<Reduction::Min>);
    arithmetic.add({"Max"}, inferReduction, evaluateReduction<Reduction::Max>);
    arithmetic.add({"EuclideanNorm"}, inferReduction, evaluateEuclideanNorm);
    arithmetic.add({"ArgMin"}, inferArgReduction, evaluateArgReduction<Reduction::Min>);
    arithmetic.add({"ArgMax"}, inferArgReduction, evaluateArgReduction<Reduction::Max>);
    arithmetic.add({"Cumsum"}, inferSameShape, evaluateCumulative<Binary::Add>);
    arithmetic.add({"Cumprod"}, inferSameShape, evaluateCumulative<Binary::Multiply>);

    const Family logic(ops, Category::Logic);
    logic.add({"All"}, inferReduction, evaluateReduction<Reduction::Min>);
    logic.add({"Any"}, inferReduction, evaluateReduction<Reduction::Max>);

    const Family losses(ops, Category::Network);
    losses.add({"L2Loss"}, inferScalar, [](KernelCall &call) {
        const Tensor x = widened(call.input(0));
        return cast(reduce(Reduction::Sum, x * x, axisRange(0, x.rank()), false) * 0.5, call.input(0).dtype());
    });
    losses.add({"SoftmaxCrossEntropyWithLogits"}, inferCrossEntropy, evaluateCrossEntropy);
    losses.add({"SparseSoftmaxCrossEntropyWithLogits"}, inferSparseCrossEntropy, evaluateSparseCrossEntropy);
}

} // namespace switchyard::tensorflow_ops
