#include "core/ops/tensorflow/pure_ops.h"
#include "core/tensor/matrix.h"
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

void evaluateBatchMatMul(KernelCall &call)
{
    if (call.node().op.name() == "BatchMatMul")
        requireRank(call.input(1).dims(), call.input(0).rank(), "The second factor");
    const DType dtype = call.node().attributeOr("Tout", call.input(0).dtype());
    const bool adjointA = call.attribute<bool>("adj_x");
    const bool adjointB = call.attribute<bool>("adj_y");
    const auto factor = [&](int input, bool adjoint) {
        return cast(adjoint ? apply(Unary::Conjugate, call.input(input)) : call.input(input), dtype);
    };
    call.setOutput(0, matMul(factor(0, adjointA), factor(1, adjointB), adjointA, adjointB));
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

void evaluateBiasAdd(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor &bias = call.input(1);
    call.setOutput(0, x + alongAxis(bias, x, channelAxisOf(call.node(), x.rank())));
}

void inferBiasAddGrad(InferCall &call)
{
    const Shape &shape = call.shape(0);
    call.setShape(0, Dims{shape.hasRank() ? shape.dim(channelAxisOf(call.node(), shape.rank())) : unknownDim});
}

void evaluateBiasAddGrad(KernelCall &call)
{
    const Tensor &x = call.input(0);
    call.setOutput(
        0, reduce(Reduction::Sum, x, withoutAxis(axisRange(0, x.rank()), channelAxisOf(call.node(), x.rank())), false));
}

} // namespace

void addMatrixOps(OpRegistry &ops)
{
    const Family network(ops, Category::Network);
    network.add({"MatMul"}, inferMatMul,
                [](KernelCall &call) { call.setOutput(0, multiplyTwoMatrices(call, call.input(0), call.input(1))); });
    network.add({"SparseMatMul"}, inferMatMul, [](KernelCall &call) {
        call.setOutput(0, multiplyTwoMatrices(call, widened(call.input(0)), widened(call.input(1))));
    });
    network.add({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, inferBatchMatMul, evaluateBatchMatMul);
    network.add({"Einsum"}, inferEinsum, evaluateEinsum);
    network.add({"BiasAdd", "BiasAddV1"}, inferBiasAdd, evaluateBiasAdd);
    network.add({"BiasAddGrad"}, inferBiasAddGrad, evaluateBiasAddGrad);
}

} // namespace switchyard::tensorflow_ops
