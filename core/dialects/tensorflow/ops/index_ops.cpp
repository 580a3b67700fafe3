#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/tensor/gather_tree.h"

namespace switchyard::tensorflow_ops {
namespace {

void inferSlice(InferCall &call)
{
    const auto begins = call.partialInts(1);
    const auto sizes = call.partialInts(2);
    if (!sizes)
        return inferSameRank(call);
    Dims dims = dimsAtRank(call, 0, static_cast<int>(sizes->size()));
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        const std::optional<int64_t> size = (*sizes)[axis];
        const int64_t begin = begins && begins->size() == dims.size() ? (*begins)[axis].value_or(-1) : -1;
        const bool restIsKnown = size == -1 && begin >= 0 && dims[axis] != unknownDim;
        dims[axis] = restIsKnown ? dims[axis] - begin : size.value_or(unknownDim);
    }
    call.setShape(0, std::move(dims));
}

Tensor evaluateSlice(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims begins = vectorOf(call, 1);
    const Dims sizes = vectorOf(call, 2);
    if (rankOf(begins) != x.rank() || rankOf(sizes) != x.rank())
        fail("A slice of the shape {} needs {} beginnings and sizes, not {} and {}.", x.dims(), x.rank(), begins.size(),
             sizes.size());
    SliceRanges ranges;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (begins[axis] < 0 || begins[axis] > x.dim(axis))
            fail("A slice cannot begin at {} in axis {} of the shape {}.", begins[axis], axis, x.dims());
        ranges.push_back({begins[axis], sizes[axis] == -1 ? x.dim(axis) - begins[axis] : sizes[axis]});
    }
    return slice(x, ranges);
}

Tensor evaluateStridedSliceGrad(KernelCall &call)
{
    const Tensor zeros = Tensor::zeros(call.input(4).dtype(), vectorOf(call, 0));
    const StridedSlice place = stridedSliceOf(call, zeros.dims());
    sameDims(place.resultDims, call.input(4).dims());
    return place.write(zeros, call.input(4));
}

int64_t batchRankOf(const Node &node, int indicesRank)
{
    const auto given = node.attributeOr<int64_t>("batch_dims", 0);
    return given < 0 ? given + indicesRank : given;
}

void inferGather(InferCall &call)
{
    if (!haveRanks(call, 2))
        return;
    const int64_t batchRank = batchRankOf(call.node(), call.shape(1).rank());
    const std::optional<int64_t> axis = call.hasInput(2) ? knownInt(call, 2) : 0;
    const auto dimsOf = [&](int input) {
        return axis ? call.shape(input).dims() : Dims(call.shape(input).rank(), unknownDim);
    };
    call.setShape(0, gatherDims(dimsOf(0), dimsOf(1), axis.value_or(-1), batchRank));
}

void inferGatherNd(InferCall &call)
{
    if (haveRanks(call, 2) && call.shape(1).dim(-1) != unknownDim)
        call.setShape(0, gatherNdDims(call.shape(0).dims(), call.shape(1).dims()));
}

void inferGatherTree(InferCall &call)
{
    const Dims dims = sameDims(dimsAtRank(call, 0, 3), dimsAtRank(call, 1, 3));
    call.setShape(0, sameDims(dims, {unknownDim, dimsAtRank(call, 2, 1)[0], unknownDim}));
}

void inferOneHot(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setShape(0, oneHotDims(call.shape(0).dims(), dimFromValue(call, 1), call.attribute<int64_t>("axis")));
}

/// Unlike in GatherNd, a vector of indices is a list of places along axis 0.
Tensor scatterCoordinates(const Tensor &indices)
{
    return indices.rank() == 1 ? indices.reshaped({indices.size(), 1}) : indices;
}

auto tensorScatterKernel(Combiner combiner)
{
    return [combiner](KernelCall &call) {
        return scatterNdByPolicy(call.node(), call.input(0), scatterCoordinates(call.input(1)), call.input(2),
                                 combiner);
    };
}

Tensor evaluateScatterNd(KernelCall &call)
{
    const Tensor &updates = call.input(1);
    return scatterNdByPolicy(call.node(), Tensor::zeros(updates.dtype(), vectorOf(call, 2)),
                             scatterCoordinates(call.input(0)), updates,
                             updates.dtype() == DType::Bool ? Binary::Or : Binary::Add);
}

/// These work on a copy, whatever their names say. Their indices wrap around.
auto inplaceKernel(Combiner combiner)
{
    return [combiner](KernelCall &call) {
        const Tensor &x = call.input(0);
        const Tensor rows = apply(Binary::FloorMod, call.input(1), static_cast<double>(x.dim(0)));
        return scatter(x, rows, call.input(2), combiner);
    };
}

void inferDynamicStitch(InferCall &call)
{
    const int count = call.inputCount() / 2;
    int64_t rows = 0;
    Shape row;
    for (int index = 0; index < count; ++index) {
        const std::optional<Dims> indices = knownInts(call, index);
        if (!indices)
            rows = unknownDim;
        for (size_t i = 0; rows != unknownDim && i < indices->size(); ++i)
            rows = std::max(rows, addDims((*indices)[i], 1));
        if (call.shape(index).hasRank() && call.shape(count + index).hasRank()) {
            const Dims own = dimsFrom(call.shape(count + index).dims(), call.shape(index).rank());
            row = row.hasRank() ? sameDims(row.dims(), own) : own;
        }
    }
    if (row.hasRank())
        call.setShape(0, joinDims({rows}, row.dims()));
}

Tensor evaluateDynamicStitch(KernelCall &call)
{
    const int count = call.inputCount() / 2;
    Dims rows;
    Tensors parts;
    for (int index = 0; index < count; ++index) {
        const Tensor &indices = call.input(index);
        const Tensor &data = call.input(count + index);
        sameDims(indices.dims(), subDims(data.dims(), 0, indices.rank()));
        rows = joinDims(std::move(rows), indices.toInts());
        parts.push_back(data.reshaped(joinDims({indices.size()}, dimsFrom(data.dims(), indices.rank()))));
    }
    const Tensor updates = concat(parts, 0);
    const int64_t length = rows.empty() ? 0 : std::max<int64_t>(addDims(std::ranges::max(rows), 1), 0);
    return scatter(Tensor::zeros(updates.dtype(), withDim(updates.dims(), 0, length)), intVector(DType::Int64, rows),
                   updates);
}

void inferDynamicPartition(InferCall &call)
{
    for (int index = 0; index < call.outputCount() && haveRanks(call, 2); ++index)
        call.setShape(index, joinDims({unknownDim}, dimsFrom(call.shape(0).dims(), call.shape(1).rank())));
}

void evaluateDynamicPartition(KernelCall &call)
{
    const Tensor &data = call.input(0);
    const Tensor &partitions = call.input(1);
    sameDims(partitions.dims(), subDims(data.dims(), 0, partitions.rank()));
    std::vector<Dims> rows(call.outputCount());
    int64_t row = 0;
    for (const int64_t partition : partitions.toInts()) {
        if (partition < 0 || partition >= call.outputCount())
            fail("The partition {} is not in [0, {}).", partition, call.outputCount());
        rows[partition].push_back(row++);
    }
    const Dims rowDims = dimsFrom(data.dims(), partitions.rank());
    for (int index = 0; index < call.outputCount(); ++index)
        call.setOutput(
            index, gatherRows(data, rows[index], productOfDims(rowDims), joinDims({std::ssize(rows[index])}, rowDims)));
}

Tensor evaluateInvertPermutation(KernelCall &call)
{
    const Dims permutation = vectorOf(call, 0);
    Dims inverse(permutation.size(), -1);
    for (int64_t place = 0; place < std::ssize(permutation); ++place) {
        const int64_t value = permutation[place];
        if (value < 0 || value >= std::ssize(inverse) || inverse[value] >= 0)
            fail("The input is no permutation: {} is out of range, or comes twice.", value);
        inverse[value] = place;
    }
    return intVector(call.input(0).dtype(), inverse);
}

void inferUnravelIndex(InferCall &call)
{
    if (haveRanks(call, 1))
        call.setShape(0, joinDims(dimsAtRank(call, 1, 1), call.shape(0).dims()));
}

Tensor evaluateUnravelIndex(KernelCall &call)
{
    const Dims dims = vectorOf(call, 1);
    const int64_t size = elementCount(dims);
    for (const int64_t index : call.input(0).toInts()) {
        if (index < 0 || index >= size)
            fail("The index {} does not lie within the shape {}.", index, dims);
    }
    Tensor rest = call.input(0);
    Tensors coordinates(dims.size());
    for (int axis = rankOf(dims) - 1; axis >= 0; --axis) {
        const Tensor dim = rowOf(call.input(1), axis);
        coordinates[axis] = apply(Binary::FloorMod, rest, dim);
        rest = rest / dim;
    }
    return stack(coordinates);
}

} // namespace

void addIndexOps(OpRegistry &ops)
{
    const Family family(ops, Category::Index);
    const Family copiers = family.copying(firstInput);

    copiers.add({"Slice"}, inferSlice, evaluateSlice);
    copiers.add({"StridedSlice"}, inferStridedSlice,
                [](KernelCall &call) { return stridedSliceOf(call, call.input(0).dims()).read(call.input(0)); });
    family.add({"StridedSliceGrad"}, inferSpelledBy<0>, evaluateStridedSliceGrad);
    family.add({"TensorStridedSliceUpdate"}, inferSameShape, [](KernelCall &call) {
        return stridedSliceOf(call, call.input(0).dims()).write(call.input(0), call.input(4));
    });

    copiers.add({"Gather", "GatherV2"}, inferGather, [](KernelCall &call) {
        return gather(call.input(0), call.input(1), call.hasInput(2) ? call.input(2).toInt() : 0,
                      batchRankOf(call.node(), call.input(1).rank()));
    });
    family.add({"GatherNd"}, inferGatherNd,
               [](KernelCall &call) { return gatherNdByPolicy(call.node(), call.input(0), call.input(1)); });
    family.add({"GatherTree", "Addons>GatherTree"}, inferGatherTree, [](KernelCall &call) {
        return gatherTree(call.input(0), call.input(1), call.input(2), call.input(3).toInt());
    });
    family.add({"OneHot"}, inferOneHot, [](KernelCall &call) {
        return oneHot(call.input(0), call.input(1).toInt(), call.attribute<int64_t>("axis"), call.input(2),
                      call.input(3));
    });
    family.add(
        {"Where"}, [](InferCall &call) { return Dims{unknownDim, call.shape(0).rank()}; },
        [](KernelCall &call) { return nonZeroCoordinates(call.input(0)); });

    family.add({"ScatterNd"}, inferSpelledBy<2>, evaluateScatterNd);
    family.add({"TensorScatterUpdate"}, inferSameShape, tensorScatterKernel({}));
    family.add({"TensorScatterAdd", "ScatterNdNonAliasingAdd"}, inferSameShape, tensorScatterKernel(Binary::Add));
    family.add({"TensorScatterSub"}, inferSameShape, tensorScatterKernel(Binary::Subtract));
    family.add({"TensorScatterMin"}, inferSameShape, tensorScatterKernel(Binary::Minimum));
    family.add({"TensorScatterMax"}, inferSameShape, tensorScatterKernel(Binary::Maximum));
    family.add({"InplaceUpdate"}, inferSameShape, inplaceKernel({}));
    family.add({"InplaceAdd"}, inferSameShape, inplaceKernel(Binary::Add));
    family.add({"InplaceSub"}, inferSameShape, inplaceKernel(Binary::Subtract));
    family.add({"DynamicStitch", "ParallelDynamicStitch"}, inferDynamicStitch, evaluateDynamicStitch);
    copiers.add({"DynamicPartition"}, inferDynamicPartition, evaluateDynamicPartition);
    family.add(
        {"InvertPermutation"}, [](InferCall &call) { return dimsAtRank(call, 0, 1); }, evaluateInvertPermutation);
    family.add({"UnravelIndex"}, inferUnravelIndex, evaluateUnravelIndex);
}

} // namespace switchyard::tensorflow_ops
