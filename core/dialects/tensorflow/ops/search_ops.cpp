#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/sorting.h"

namespace switchyard::tensorflow_ops {
namespace {

void inferTopK(InferCall &call)
{
    if (!haveRanks(call, 1))
        return;
    const int64_t k = call.hasInput(1) ? dimFromValue(call, 1) : call.attribute<int64_t>("k");
    for (const int output : {0, 1})
        call.setShape(output, withDim(call.shape(0).dims(), -1, k));
}

void evaluateTopK(KernelCall &call)
{
    const Tensor places =
        topPlaces(call.input(0), call.hasInput(1) ? call.input(1).toInt() : call.attribute<int64_t>("k"), -1);
    call.setOutput(0, gatherElements(call.input(0), places, -1));
    call.setOutput(1, cast(places, call.node().attributeOr("index_type", DType::Int32)));
}

/// A target that is out of range, or a row that is not all finite, is never in the top.
Tensor evaluateInTopK(KernelCall &call)
{
    const Tensor &predictions = call.input(0);
    requireRank(predictions.dims(), 2, "The predictions");
    const Dims targets = vectorOf(call, 1);
    sameDim(predictions.dim(0), std::ssize(targets));
    const int64_t k = call.hasInput(2) ? call.input(2).toInt() : call.attribute<int64_t>("k");
    const Tensor finite = reduce(Reduction::Min, apply(Unary::IsFinite, predictions), Dims{1}, false);
    const int64_t classes = predictions.dim(1);
    Tensor result = Tensor::zeros(DType::Bool, {predictions.dim(0)});
    for (int64_t entry = 0; entry < result.size(); ++entry) {
        const auto row = predictions.values<float>().subspan(entry * classes, classes);
        const int64_t target = targets[entry];
        if (target >= 0 && target < classes && finite.values<bool>()[entry])
            result.mutableValues<bool>()[entry] =
                std::ranges::count_if(row, [&](float x) { return x > row[target]; }) < k;
    }
    return result;
}

Tensor evaluateNthElement(KernelCall &call)
{
    const int64_t n = call.input(1).toInt();
    const Tensor places = topPlaces(call.input(0), n + 1, -1, call.attribute<bool>("reverse"));
    const Tensor values = gatherElements(call.input(0), sliceAxis(places, -1, n, 1), -1);
    return values.reshaped(withoutAxis(values.dims(), -1));
}

/// The V2 forms take an axis; with an empty one, the input is a vector.
int uniqueAxis(const Dims &axis, const Dims &dims)
{
    if (axis.size() > 1)
        fail("There can be only one axis, but there are {}.", axis.size());
    if (axis.empty())
        requireRank(dims, 1, "The input");
    return axis.empty() ? 0 : normalizeAxis(axis[0], rankOf(dims));
}

void inferUnique(InferCall &call)
{
    inferSameRank(call);
    call.setShape(1, Shape::ofRank(1));
    call.setShape(2, Shape::ofRank(1));
    const std::optional<Dims> axes = call.hasInput(1) ? knownInts(call, 1) : Dims{};
    if (!axes || (!axes->empty() && !haveRanks(call, 1)))
        return;
    const Dims dims = axes->empty() ? dimsAtRank(call, 0, 1) : call.shape(0).dims();
    const int axis = uniqueAxis(*axes, dims);
    call.setShape(0, withDim(dims, axis, unknownDim));
    call.setShape(1, Dims{dims[axis]});
}

void evaluateUnique(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Distinct found = distinct(x, uniqueAxis(call.hasInput(1) ? call.input(1).toInts() : Dims{}, x.dims()));
    call.setOutput(0, found.values);
    call.setOutput(1, intVector(call.attribute<DType>("out_idx"), found.inverse));
    call.setOutput(2, intVector(call.attribute<DType>("out_idx"), found.counts));
}

void evaluateListDiff(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor &removed = call.input(1);
    requireRank(x.dims(), 1, "The input");
    const Distinct found = distinct(concat(Tensors{removed, x}, 0), 0);
    Dims kept;
    for (int64_t place = 0; place < x.size(); ++place) {
        if (found.firstPlaces[found.inverse[removed.size() + place]] >= removed.size())
            kept.push_back(place);
    }
    call.setOutput(0, gatherRows(x, kept, 1, {std::ssize(kept)}));
    call.setOutput(1, intVector(call.attribute<DType>("out_idx"), kept));
}

template <bool afterEquals>
Tensor evaluateBound(KernelCall &call)
{
    return cast(searchSorted(call.input(0), call.input(1), afterEquals), call.attribute<DType>("out_type"));
}

Tensor evaluateBucketize(KernelCall &call)
{
    const auto &boundaries = call.attribute<std::vector<float>>("boundaries");
    if (!std::ranges::is_sorted(boundaries))
        fail("The boundaries must be sorted.");
    const Tensor &x = call.input(0);
    const DType dtype = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
    const Tensor buckets = searchSorted(cast(Tensor::of({1, std::ssize(boundaries)}, boundaries), dtype),
                                        cast(x, dtype).reshaped({1, x.size()}), true);
    return cast(buckets, DType::Int32).reshaped(x.dims());
}

/// DenseBincount counts each row of a matrix by itself.
bool countsByRow(const Node &node, int rank)
{
    return node.op.name() == "DenseBincount" && rank == 2;
}

void inferBincount(InferCall &call)
{
    if (countsByRow(call.node(), call.shape(0).rank()))
        call.setShape(0, Dims{call.shape(0).dim(0), dimFromValue(call, 1)});
    else if (haveRanks(call, 1) || call.node().op.name() == "Bincount")
        call.setShape(0, Dims{dimFromValue(call, 1)});
}

Tensor evaluateBincount(KernelCall &call)
{
    const Tensor &values = call.input(0);
    const int64_t size = call.input(1).toInt();
    if (!countsByRow(call.node(), values.rank()))
        return countIntoBins(call, 0, {size}, {0, values.size()});
    const Tensor splits = iota(values.dim(0) + 1) * Tensor::scalar(values.dim(1));
    return countIntoBins(call, 0, {values.dim(0), size}, splits.toInts());
}

} // namespace

Tensor countIntoBins(const KernelCall &call, int input, const Dims &resultDims, const Dims &splits)
{
    const Tensor &weights = call.input(input + 2);
    const Tensor zeros = Tensor::zeros(weights.dtype(), resultDims);
    const int64_t size = resultDims.back();
    Dims bins = call.input(input).toInts();
    for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
        for (int64_t &bin : std::span(bins).subspan(splits[row], splits[row + 1] - splits[row])) {
            if (bin < 0)
                fail("Only values from 0 up can be counted, but one is {}.", bin);
            bin = bin >= size ? -1 : row * size + bin;
        }
    }
    const bool binary = call.node().attributeOr("binary_output", false);
    const Dims &dims = call.input(input).dims();
    const Tensor amounts =
        weights.size() > 0 && !binary ? weights.reshaped(dims) : fill(dims, scalarOf(weights.dtype(), 1));
    return scatterRows(zeros, bins, 1, amounts, binary ? Combiner() : Binary::Add);
}

void addSearchOps(OpRegistry &ops)
{
    const Family family(ops, Category::Index);
    family.add({"TopK", "TopKV2"}, inferTopK, evaluateTopK);
    family.add(
        {"InTopK", "InTopKV2"},
        [](InferCall &call) { return sameDims({dimsAtRank(call, 0, 2)[0]}, dimsAtRank(call, 1, 1)); }, evaluateInTopK);
    family.add({"NthElement"}, inferFromDims([](const Dims &dims) { return withoutAxis(dims, -1); }),
               evaluateNthElement);
    family.add({"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}, inferUnique, evaluateUnique);
    family.add({"ListDiff"}, inferTwoVectors, evaluateListDiff);
    const auto inferBound = [](InferCall &call) { return dimsAtRank(call, 1, 2); };
    family.add({"LowerBound"}, inferBound, evaluateBound<false>);
    family.add({"UpperBound"}, inferBound, evaluateBound<true>);
    family.add({"Bucketize"}, inferSameShape, evaluateBucketize);
    family.add({"Bincount", "DenseBincount"}, inferBincount, evaluateBincount);
}

} // namespace switchyard::tensorflow_ops
