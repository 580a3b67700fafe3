#include "core/ops/pure_op.h"

#include "core/tensor/einsum.h"
#include "core/tensor/indexing.h"
#include "core/tensor/linear_algebra.h"
#include "core/tensor/rearrange.h"

namespace switchyard {

using namespace math;

Dims toDims(std::span<const int64_t> values)
{
    return Dims(values.begin(), values.end());
}

std::optional<Dims> knownInts(const InferCall &call, int index)
{
    constexpr int64_t maxElements = 1 << 16;
    const Tensor *constant = call.constant(index);
    if (constant && constant->size() <= maxElements)
        return constant->toInts();
    return call.hasInput(index) && sizeOf(call, index) == 0 ? std::optional(Dims{}) : std::nullopt;
}

std::optional<int64_t> knownInt(const InferCall &call, int index)
{
    const Tensor *constant = call.constant(index);
    return constant ? std::optional(constant->toInt()) : std::nullopt;
}

int64_t dimFromValue(const InferCall &call, int index)
{
    return std::max(knownInt(call, index).value_or(unknownDim), unknownDim);
}

int64_t sizeOf(const InferCall &call, int index)
{
    return call.shape(index).hasRank() ? productOfDims(call.shape(index).dims()) : unknownDim;
}

Dims dimsAtRank(const InferCall &call, int index, int rank)
{
    if (!call.shape(index).hasRank())
        return Dims(rank, unknownDim);
    requireRank(call.shape(index).dims(), rank, "An input");
    return call.shape(index).dims();
}

bool haveRanks(const InferCall &call, int count)
{
    for (int index = 0; index < count; ++index) {
        if (!call.shape(index).hasRank())
            return false;
    }
    return true;
}

Shape commonShape(const InferCall &call, int first, int end)
{
    Shape common;
    for (int index = first; index < end; ++index) {
        const Shape &shape = call.shape(index);
        if (shape.hasRank())
            common = common.hasRank() ? sameDims(common.dims(), shape.dims()) : shape;
    }
    return common;
}

Shape concatShape(const InferCall &call, int first, int end, std::optional<int64_t> axis)
{
    int rank = -1;
    for (int index = first; index < end; ++index)
        rank = std::max(rank, call.shape(index).rank());
    if (rank < 0)
        return {};
    if (!axis)
        return Shape::ofRank(rank);
    Dims dims = dimsAtRank(call, first, rank);
    for (int index = first + 1; index < end; ++index)
        dims = concatDims(dims, dimsAtRank(call, index, rank), *axis);
    return dims;
}

Shape reshapedShape(const Shape &shape, const Shape &wanted)
{
    const bool oneOpen = std::ranges::count(wanted.dims(), unknownDim) == 1 && productOfDims(wanted.dims()) != 0;
    return oneOpen && shape.hasRank() ? reshapedDims(shape.dims(), wanted.dims()) : wanted;
}

Shape shapeReducedSomehow(const InferCall &call, bool keepDims)
{
    const Shape &shape = call.shape(0);
    if (!shape.hasRank() || shape.rank() == 0)
        return shape;
    if (!keepDims)
        return sizeOf(call, 1) == 1 ? Shape::ofRank(shape.rank() - 1) : Shape();
    return joinShapes(shape, Dims(shape.rank(), 1));
}

void setShapes(InferCall &call, std::initializer_list<Dims> shapes)
{
    int index = 0;
    for (const Dims &dims : shapes)
        call.setShape(index++, dims);
}

void inferSameShape(InferCall &call)
{
    call.setShape(0, call.shape(0));
}

void inferSameRank(InferCall &call)
{
    if (call.shape(0).hasRank())
        call.setShape(0, Shape::ofRank(call.shape(0).rank()));
}

void inferScalar(InferCall &call)
{
    call.setShape(0, Shape::scalar());
}

void inferUnknownVector(InferCall &call)
{
    call.setShape(0, Shape::ofRank(1));
}

void inferBroadcast(InferCall &call)
{
    if (!haveRanks(call, call.inputCount()))
        return;
    Dims dims;
    for (int index = 0; index < call.inputCount(); ++index)
        dims = broadcastDims(dims, call.shape(index).dims());
    call.setShape(0, std::move(dims));
}

void inferTile(InferCall &call)
{
    const Shape multiples = call.shapeFromValue(1);
    if (multiples.hasRank())
        call.setShape(0, tiledDims(dimsAtRank(call, 0, multiples.rank()), multiples.dims()));
    else
        inferSameRank(call);
}

void inferRange(InferCall &call)
{
    const bool known = call.constant(0) && call.constant(1) && call.constant(2);
    call.setShape(0, Dims{known ? rangeLength(*call.constant(0), *call.constant(1), *call.constant(2)) : unknownDim});
}

void inferEinsum(InferCall &call)
{
    if (!haveRanks(call, call.inputCount()))
        return;
    std::vector<Dims> operands;
    for (int index = 0; index < call.inputCount(); ++index)
        operands.push_back(call.shape(index).dims());
    call.setShape(0, einsumDims(call.attribute<std::string>("equation"), operands));
}

void inferDeterminant(InferCall &call)
{
    for (int index = 0; index < call.outputCount() && haveRanks(call, 1); ++index)
        call.setShape(index, batchOfSquares(call.shape(0).dims()));
}

Tensors inputsOf(const KernelCall &call, int first, int end)
{
    Tensors inputs;
    inputs.reserve(std::max(end - first, 0));
    for (int index = first; index < end; ++index)
        inputs.push_back(call.input(index));
    return inputs;
}

void setOutputs(KernelCall &call, Tensors values)
{
    if (std::ssize(values) != call.outputCount())
        fail("The input gives {} parts, but the node has {} outputs.", values.size(), call.outputCount());
    for (int index = 0; index < call.outputCount(); ++index)
        call.setOutput(index, std::move(values[index]));
}

Dims vectorOf(const KernelCall &call, int index)
{
    if (call.input(index).rank() != 1)
        fail("Input {} must be a vector, but has the shape {}.", index, call.input(index).dims());
    return call.input(index).toInts();
}

Tensor scalarInput(const KernelCall &call, int index)
{
    if (call.input(index).size() != 1)
        fail("Input {} must be a scalar, but has the shape {}.", index, call.input(index).dims());
    return call.input(index).reshaped({});
}

Tensor intVector(DType dtype, const Dims &values)
{
    for (const int64_t value : values) {
        if (dtype != DType::Int64 && value > INT32_MAX)
            fail("{} does not fit in {}.", value, dtype);
    }
    return Tensor::ofInts(dtype, {std::ssize(values)}, values);
}

Kernel unaryKernel(Unary op)
{
    return [op](KernelCall &call) { call.setOutput(0, apply(op, call.input(0))); };
}

Kernel binaryKernel(Binary op)
{
    return [op](KernelCall &call) { call.setOutput(0, apply(op, call.input(0), call.input(1))); };
}

Kernel foldingKernel(Binary op)
{
    return [op](KernelCall &call) {
        Tensor result = call.input(0);
        for (int index = 1; index < call.inputCount(); ++index)
            result = apply(op, result, call.input(index));
        call.setOutput(0, std::move(result));
    };
}

void passInputOn(KernelCall &call)
{
    call.setOutput(0, call.input(0));
}

void evaluateEinsum(KernelCall &call)
{
    call.setOutput(0, einsum(call.attribute<std::string>("equation"), inputsOf(call, 0, call.inputCount())));
}

} // namespace switchyard
