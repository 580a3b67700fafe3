#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/sorting.h"
#include "core/tensor/strided.h"

namespace switchyard::tensorflow_ops {
namespace {

/// What a segment op does with the rows of a segment.
enum class Fold { Sum, Product, Min, Max, Mean, SqrtN };

/// Of each segment, the number of rows, shaped to broadcast against `result`.
Tensor segmentSizes(const Dims &ids, const Tensor &result)
{
    const Tensor zeros = Tensor::zeros(DType::Int64, withDim(Dims(result.rank(), 1), 0, result.dim(0)));
    return scatterRows(zeros, ids, 1, fill({std::ssize(ids)}, Tensor::scalar<int64_t>(1)), Binary::Add);
}

/// A row whose id is negative is dropped. An empty segment keeps the fold's neutral value. The unsorted extremes start
/// from a finite number, and the sorted ones do not.
Tensor foldSegments(Fold fold, const Tensor &data, const Tensor &idTensor, int64_t count, bool startsFinite = false)
{
    sameDims(idTensor.dims(), subDims(data.dims(), 0, idTensor.rank()));
    const Dims ids = idTensor.toInts();
    if (const auto last = std::ranges::max_element(ids); last != ids.end() && *last >= count)
        fail("The segment id {} is not in [0, {}).", *last, count);
    const Dims rowDims = dimsFrom(data.dims(), idTensor.rank());
    const auto combine = [&](Binary op, const Tensor &neutral) {
        return scatterRows(fill(joinDims({count}, rowDims), neutral), ids, productOfDims(rowDims), data, op);
    };
    if (fold == Fold::Product)
        return combine(Binary::Multiply, scalarOf(data.dtype(), 1));
    if (fold == Fold::Min)
        return combine(Binary::Minimum, highestOf(data.dtype(), startsFinite));
    if (fold == Fold::Max)
        return combine(Binary::Maximum, lowestOf(data.dtype(), startsFinite));
    const Tensor sums = combine(Binary::Add, scalarOf(data.dtype(), 0));
    if (fold == Fold::Sum)
        return sums;
    const Tensor sizes = cast(apply(Binary::Maximum, segmentSizes(ids, sums), 1), data.dtype());
    return sums / (fold == Fold::Mean ? sizes : apply(Unary::Sqrt, sizes));
}

/// For ids that must rise: the number of segments that they imply.
int64_t sortedSegmentCount(const Tensor &idTensor)
{
    requireRank(idTensor.dims(), 1, "The segment ids");
    const Dims ids = idTensor.toInts();
    if (!std::ranges::is_sorted(ids) || (!ids.empty() && ids[0] < 0))
        fail("The segment ids must be sorted, and at least 0.");
    return ids.empty() ? 0 : addDims(ids.back(), 1);
}

/// The inputs are the data, perhaps indices into it, the ids and perhaps the number of segments.
TypeRule sortedSegmentRule(int idsInput)
{
    return [idsInput](InferCall &call) {
        const Tensor *ids = call.constant(idsInput);
        const int64_t count = call.hasInput(idsInput + 1) ? dimFromValue(call, idsInput + 1)
                              : ids                       ? sortedSegmentCount(*ids)
                                                          : unknownDim;
        if (haveRanks(call, 1))
            call.setShape(0, withDim(call.shape(0).dims(), 0, count));
    };
}

auto sortedSegmentKernel(Fold fold, int idsInput)
{
    return [fold, idsInput](KernelCall &call) {
        const Tensor &ids = call.input(idsInput);
        const Tensor data =
            idsInput == 1 ? call.input(0) : gather(call.input(0), intVector(DType::Int64, vectorOf(call, 1)));
        const int64_t implied = sortedSegmentCount(ids);
        Tensor result =
            foldSegments(fold, data, ids, call.hasInput(idsInput + 1) ? call.input(idsInput + 1).toInt() : implied);
        if (fold == Fold::Min || fold == Fold::Max)
            result = choose(cast(segmentSizes(ids.toInts(), result), DType::Bool), result, scalarOf(data.dtype(), 0));
        return result;
    };
}

void inferUnsortedSegments(InferCall &call)
{
    if (haveRanks(call, 2))
        call.setShape(0, joinDims({dimFromValue(call, 2)}, dimsFrom(call.shape(0).dims(), call.shape(1).rank())));
}

/// The row-major place of each of the [count, rank] coordinates.
Dims flatPlaces(const Tensor &coordinates, const Dims &dims)
{
    elementCount(dims);
    sameDims(coordinates.dims(), {unknownDim, rankOf(dims)});
    const Dims numbers = coordinates.toInts();
    AllocationLimit::check(coordinates.dim(0), sizeof(int64_t));
    Dims places(coordinates.dim(0), 0);
    for (size_t i = 0; i < numbers.size(); ++i) {
        const int64_t dim = dims[i % dims.size()];
        if (numbers[i] < 0 || numbers[i] >= dim)
            fail("Entry {} of the sparse indices lies outside the shape {}.", i / dims.size(), dims);
        places[i / dims.size()] = places[i / dims.size()] * dim + numbers[i];
    }
    return places;
}

Tensor evaluateSparseToDense(KernelCall &call)
{
    const Tensor &indices = call.input(0);
    const Dims dims = vectorOf(call, 1);
    const Dims places = flatPlaces(indices.rank() < 2 ? indices.reshaped({indices.size(), 1}) : indices, dims);
    if (call.attribute<bool>("validate_indices")
        && std::ranges::adjacent_find(places, std::greater_equal()) != places.end())
        fail("The sparse indices are out of order, or one is repeated.");
    const Tensor &values = call.input(2);
    if (values.rank() > 0)
        sameDims(values.dims(), {std::ssize(places)});
    return scatterRows(fill(dims, call.input(3)), places, 1, broadcastTo(values, {std::ssize(places)}), {});
}

void inferSparseReshape(InferCall &call)
{
    const int64_t rank = dimsAtRank(call, 2, 1)[0];
    setShapes(call, {{dimsAtRank(call, 0, 2)[0], rank}, {rank}});
}

void evaluateSparseReshape(KernelCall &call)
{
    const Dims before = vectorOf(call, 1);
    const Dims places = flatPlaces(call.input(0), before);
    const Dims dims = reshapedDims(before, vectorOf(call, 2));
    const Dims strides = stridesOf(dims);
    Tensor coordinates = Tensor::uninitialized(DType::Int64, {std::ssize(places), rankOf(dims)});
    int64_t *out = coordinates.mutableValues<int64_t>().data();
    for (const int64_t place : places) {
        for (int axis = 0; axis < rankOf(dims); ++axis)
            *out++ = place / strides[axis] % dims[axis];
    }
    setOutputs(call, {coordinates, intVector(DType::Int64, dims)});
}

/// The places of the keys from the smallest up, with equal ones in their own order.
Tensor risingOrder(const Dims &keys)
{
    return topPlaces(intVector(DType::Int64, keys), std::ssize(keys), 0, false);
}

void evaluateSparseReorder(KernelCall &call)
{
    const Tensor order = risingOrder(flatPlaces(call.input(0), vectorOf(call, 2)));
    sameDims(call.input(1).dims(), order.dims());
    setOutputs(call, {gather(call.input(0), order), gather(call.input(1), order)});
}

void inferFillEmptyRows(InferCall &call)
{
    const Dims indices = dimsAtRank(call, 0, 2);
    const Shape dense = call.shapeFromValue(2);
    setShapes(call, {{unknownDim, sameDim(indices[1], dense.rank())}, {unknownDim}, {dense.dim(0)}, {indices[0]}});
}

void evaluateFillEmptyRows(KernelCall &call)
{
    const Tensor &indices = call.input(0);
    const Tensor &values = call.input(1);
    const Dims dims = vectorOf(call, 2);
    requireRankAtLeast(dims, 1, "The sparse tensor");
    requireRank(values.dims(), 1, "The values");
    sameDims(indices.dims(), {values.size(), rankOf(dims)});
    const Dims givenRows = flatPlaces(sliceAxis(indices, 1, 0, 1), {dims[0]});
    const Tensor isEmpty =
        scatterRows(fill({dims[0]}, Tensor::scalar(true)), givenRows, 1, Tensor::zeros(DType::Bool, values.dims()), {});
    const Tensor emptyRows = nonZeroCoordinates(isEmpty);
    const Tensor order = risingOrder(joinDims(givenRows, emptyRows.toInts()));
    const Tensor allIndices = concat(Tensors{indices, pad(emptyRows, {0, 0}, {0, rankOf(dims) - 1})}, 0);
    const Tensor allValues = concat(Tensors{values, fill({emptyRows.size()}, call.input(3))}, 0);
    const Tensor newPlaces = scatter(order, order, iota(order.size()));
    setOutputs(call, {gather(allIndices, order), gather(allValues, order), isEmpty,
                      sliceAxis(newPlaces, 0, 0, values.size())});
}

void inferSparseMatMul(InferCall &call)
{
    const Shape a = call.shapeFromValue(2);
    call.setShape(0, Dims{a.dim(call.attribute<bool>("adjoint_a") ? 1 : 0),
                          dimsAtRank(call, 3, 2)[call.attribute<bool>("adjoint_b") ? 0 : 1]});
}

Tensor evaluateSparseMatMul(KernelCall &call)
{
    const Dims dims = sameDims(vectorOf(call, 2), {unknownDim, unknownDim});
    const int64_t count = std::ssize(flatPlaces(call.input(0), dims));
    const bool adjointA = call.attribute<bool>("adjoint_a");
    requireRank(call.input(3).dims(), 2, "The dense factor");
    const Tensor b =
        call.attribute<bool>("adjoint_b") ? apply(Unary::Conjugate, moveAxis(call.input(3), 0, 1)) : call.input(3);
    sameDim(b.dim(0), dims[adjointA ? 0 : 1]);
    const Tensors coordinates = unstack(call.input(0), 1);
    const Tensor values = (adjointA ? apply(Unary::Conjugate, call.input(1)) : call.input(1)).reshaped({count, 1});
    return foldSegments(Fold::Sum, gather(b, coordinates[adjointA ? 0 : 1]) * values, coordinates[adjointA ? 1 : 0],
                        dims[adjointA ? 1 : 0]);
}

Tensor evaluateSparseDenseAdd(KernelCall &call)
{
    const Tensor &dense = call.input(3);
    if (vectorOf(call, 2) != dense.dims())
        fail("The sparse shape {} is not the dense one, {}.", vectorOf(call, 2), dense.dims());
    const Dims places = flatPlaces(call.input(0), dense.dims());
    sameDims(call.input(1).dims(), {std::ssize(places)});
    return scatterRows(dense, places, 1, call.input(1), Binary::Add);
}

} // namespace

void addSparseOps(OpRegistry &ops)
{
    const Family segments(ops, Category::Math);
    for (const auto &[name, fold] : {std::pair("Sum", Fold::Sum), std::pair("Prod", Fold::Product),
                                     std::pair("Min", Fold::Min), std::pair("Max", Fold::Max)}) {
        segments.add({std::string("Segment") + name}, sortedSegmentRule(1), sortedSegmentKernel(fold, 1));
        segments.add({std::string("UnsortedSegment") + name}, inferUnsortedSegments, [fold = fold](KernelCall &call) {
            return foldSegments(fold, call.input(0), call.input(1), call.input(2).toInt(), true);
        });
    }
    segments.add({"SegmentMean"}, sortedSegmentRule(1), sortedSegmentKernel(Fold::Mean, 1));
    for (const auto &[name, fold] :
         {std::pair("SparseSegmentSum", Fold::Sum), std::pair("SparseSegmentMean", Fold::Mean),
          std::pair("SparseSegmentSqrtN", Fold::SqrtN)})
        segments.add({name, std::string(name) + "WithNumSegments"}, sortedSegmentRule(2), sortedSegmentKernel(fold, 2));

    const Family family(ops, Category::Index);
    family.add({"SparseToDense"}, inferSpelledBy<1>, evaluateSparseToDense);
    family.add({"SparseReshape"}, inferSparseReshape, evaluateSparseReshape);
    family.add(
        {"SparseReorder"}, [](InferCall &call) { setShapes(call, {dimsAtRank(call, 0, 2), dimsAtRank(call, 1, 1)}); },
        evaluateSparseReorder);
    family.add({"SparseFillEmptyRows"}, inferFillEmptyRows, evaluateFillEmptyRows);
    family.add({"SparseTensorDenseMatMul"}, inferSparseMatMul, evaluateSparseMatMul);
    family.add({"SparseTensorDenseAdd"}, [](InferCall &call) { return call.shape(3); }, evaluateSparseDenseAdd);
}

} // namespace switchyard::tensorflow_ops
