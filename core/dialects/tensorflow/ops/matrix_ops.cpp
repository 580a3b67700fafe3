#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/linear_algebra.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

namespace switchyard::tensorflow_ops {
namespace {

void inferMatMul(InferCall &call)
{
    call.setShape(0, matMulDims(dimsAtRank(call, 0, 2), dimsAtRank(call, 1, 2), call.attribute<bool>("transpose_a"),
                                call.attribute<bool>("transpose_b")));
}

Tensor multiplyTwoMatrices(const KernelCall &call, const Tensor &a, const Tensor &b)
{
    requireRank(a.dims(), 2, "The first factor");
    requireRank(b.dims(), 2, "The second factor");
    return matMul(a, b, call.attribute<bool>("transpose_a"), call.attribute<bool>("transpose_b"));
}

void inferBatchMatMul(InferCall &call)
{
    // The first version does not broadcast, so one rank gives the other.
    const int rank = std::max(call.shape(0).rank(), call.shape(1).rank());
    if (rank < 0 || (!haveRanks(call, 2) && call.node().op.name() != "BatchMatMul"))
        return;
    const auto dimsOf = [&](int input) {
        return call.shape(input).hasRank() ? call.shape(input).dims() : Dims(rank, unknownDim);
    };
    call.setShape(0, matMulDims(dimsOf(0), dimsOf(1), call.attribute<bool>("adj_x"), call.attribute<bool>("adj_y")));
}

Tensor evaluateBatchMatMul(KernelCall &call)
{
    if (call.node().op.name() == "BatchMatMul")
        requireRank(call.input(1).dims(), call.input(0).rank(), "The second factor");
    const DType dtype = call.node().attributeOr("Tout", call.input(0).dtype());
    const bool adjointA = call.attribute<bool>("adj_x");
    const bool adjointB = call.attribute<bool>("adj_y");
    const auto factor = [&](int input, bool adjoint) {
        return cast(adjoint ? apply(Unary::Conjugate, call.input(input)) : call.input(input), dtype);
    };
    return matMul(factor(0, adjointA), factor(1, adjointB), adjointA, adjointB);
}

int channelAxisOf(const Node &node, int rank)
{
    if (rank < 2)
        fail("The input must have at least rank 2, but has rank {}.", rank);
    return hasChannelsFirst(node) ? 1 : rank - 1;
}

void inferBiasAdd(InferCall &call)
{
    if (!haveRanks(call, 1))
        return;
    const Dims &dims = call.shape(0).dims();
    const int axis = channelAxisOf(call.node(), rankOf(dims));
    call.setShape(0, withDim(dims, axis, sameDim(dims[axis], dimsAtRank(call, 1, 1)[0])));
}

void inferBiasAddGrad(InferCall &call)
{
    const Shape &shape = call.shape(0);
    call.setShape(0, Dims{shape.hasRank() ? shape.dim(channelAxisOf(call.node(), shape.rank())) : unknownDim});
}

Tensor perhapsTransposed(const KernelCall &call, const Tensor &matrices)
{
    return call.attribute<bool>("adjoint") ? moveAxis(matrices, -1, -2) : matrices;
}

void inferSolve(InferCall &call)
{
    if (haveRanks(call, 2))
        call.setShape(0, solvedDims(call.shape(0).dims(), call.shape(1).dims()));
}

Tensor evaluateTriangularSolve(KernelCall &call)
{
    const bool lower = call.attribute<bool>("lower");
    const Tensor triangle = keepDiagonals(call.input(0), lower ? INT64_MIN : 0, lower ? 0 : INT64_MAX);
    return solve(perhapsTransposed(call, triangle), call.input(1));
}

void evaluateLogDeterminant(KernelCall &call)
{
    const Tensor factors = determinantFactors(call.input(0));
    const auto over = [&](Reduction reduction, const Tensor &x) {
        return cast(reduce(reduction, x, Dims{-1}, false), call.input(0).dtype());
    };
    call.setOutput(0, over(Reduction::Product, apply(Unary::Sign, factors)));
    call.setOutput(1, over(Reduction::Sum, apply(Unary::Log, apply(Unary::Abs, factors))));
}

Tensor evaluateCross(KernelCall &call)
{
    const Tensor &a = call.input(0);
    const Tensor &b = call.input(1);
    sameDims(a.dims(), withDim(b.dims(), -1, sameDim(b.dim(-1), 3)));
    return roll(a * roll(b, -1, -1) - roll(a, -1, -1) * b, -1, -1);
}

} // namespace

void addMatrixOps(OpRegistry &ops)
{
    const Family algebra(ops, Category::Math);
    algebra.add({"MatrixInverse"}, inferSameShape,
                [](KernelCall &call) { return inverse(perhapsTransposed(call, call.input(0))); });
    algebra.add({"MatrixSolve"}, inferSolve,
                [](KernelCall &call) { return solve(perhapsTransposed(call, call.input(0)), call.input(1)); });
    algebra.add({"MatrixTriangularSolve"}, inferSolve, evaluateTriangularSolve);
    algebra.add({"MatrixDeterminant"}, inferDeterminant, [](KernelCall &call) { return determinant(call.input(0)); });
    algebra.add({"LogMatrixDeterminant"}, inferDeterminant, evaluateLogDeterminant);
    algebra.add({"Cholesky"}, inferSameShape, [](KernelCall &call) { return cholesky(call.input(0)); });
    algebra.add({"Cross"}, inferSameShape, evaluateCross);

    const Family network(ops, Category::Network);
    network.add({"MatMul"}, inferMatMul,
                [](KernelCall &call) { return multiplyTwoMatrices(call, call.input(0), call.input(1)); });
    network.add({"SparseMatMul"}, inferMatMul, [](KernelCall &call) {
        return multiplyTwoMatrices(call, widened(call.input(0)), widened(call.input(1)));
    });
    network.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, inferBatchMatMul, evaluateBatchMatMul);
    network.add({"Einsum"}, inferEinsum, evaluateEinsum);
    network.add({"BiasAdd", "BiasAddV1"}, inferBiasAdd, [](KernelCall &call) {
        const Tensor &x = call.input(0);
        return x + alongAxis(call.input(1), x, channelAxisOf(call.node(), x.rank()));
    });
    network.add({"BiasAddGrad"}, inferBiasAddGrad, [](KernelCall &call) {
        const Tensor &x = call.input(0);
        return reduce(Reduction::Sum, x, withoutAxis(axisRange(0, x.rank()), channelAxisOf(call.node(), x.rank())),
                      false);
    });
}

} // namespace switchyard::tensorflow_ops
