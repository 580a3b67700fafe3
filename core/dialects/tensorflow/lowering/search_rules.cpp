// Sorting, searching, counting and segments.

#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/lowering/sparse_terms.h"
#include "core/tensor/axes.h"
#include "core/tensor/cast.h"

#include <cmath>

namespace switchyard::lowering {
namespace {

/// ONNX Runtime's TopK crashes if there are no rows, so then it is given one.
Terms top(Term x, Term count, bool largest = true)
{
    const auto apply = [&](Term rows) {
        return opWithOutputs(2, "TopK", {rows, joined(x, {count})}, {{"largest", int64_t{largest}}});
    };
    const Dims &dims = x.shape().dims();
    if (!dims.empty() && std::all_of(dims.begin(), dims.end() - 1, [](int64_t dim) { return dim > 0; }))
        return apply(x);
    const Term leading = dimsOf(x, 0, -1);
    const Term origin = expand(x.integer(0), {sizeOf(leading)});
    Terms outputs = apply(pad(x, {origin, 0}, {asInt64(equal(leading, 0)), 0}));
    for (Term &output : outputs)
        output = op("Slice", {output, origin, leading});
    return outputs;
}

Term countAlong(Term mask, int64_t axis)
{
    return reduce("ReduceSum", asInt64(mask), {axis});
}

Term givenK(C c, int input)
{
    return c[input] ? asInt64(c[input]) : c[0].integer(c.attribute<int64_t>("k"));
}

/// A target that is out of range, or a row that is not all finite, is never in the top.
Term inTopK(C c)
{
    const Term scores = c.atRank(0, 2);
    const Term isTarget = equal(unsqueeze(asInt64(c[1]), {1}), iota(dimOf(scores, 1)));
    const Term own = reduce("ReduceSum", where(isTarget, scores, 0), {1}, true);
    const Term isFinite = equal(countAlong(~(abs(scores) < INFINITY), 1), 0);
    return (countAlong(scores > own, 1) < givenK(c, 2)) & (countAlong(isTarget, 1) > 0) & isFinite;
}

Terms unique(C c)
{
    const bool isVector = !c[1] || c.ints(1).empty() || c[0].rank() == 1;
    const int64_t axis = isVector ? 0 : c.integer(1);
    Term keys = isVector ? c.atRank(0, 1) : c[0];
    if (isFloat(keys.dtype())) {
        // No NaN equals another, so each gets a number of its own.
        const Term isNan = op("IsNaN", {keys});
        const Term numbers = reshape(cast(iota(sizeOf(keys)) + 1, DType::Float64), {shapeOf(keys)});
        keys = stack({cast(where(isNan, 0, keys), DType::Float64), where(isNan, numbers, 0)}, keys.rank());
    }
    Attributes attributes = {{"sorted", 0}};
    if (keys.rank() > 1)
        attributes.set("axis", int64_t{math::normalizeAxis(axis, isVector ? 1 : c[0].rank())});
    const Terms found = opWithOutputs(4, "Unique", {keys}, attributes);
    const DType dtype = c.outputDType(1);
    return {gather(c[0], found[1], axis), narrowed(found[2], dtype), narrowed(found[3], dtype)};
}

Term bucketize(C c)
{
    const auto &boundaries = c.attribute<std::vector<float>>("boundaries");
    const DType dtype = c[0].dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
    const Term limits = cast(c.builder().constant(Tensor::of({std::ssize(boundaries)}, boundaries)), dtype);
    const Term counts = countAlong(~(unsqueeze(flattened(cast(c[0], dtype)), {1}) < limits), 1);
    return narrowed(reshape(counts, {shapeOf(c[0])}), DType::Int32);
}

/// Values past the last bin are counted in a spare one. DenseBincount counts each row of a matrix by itself.
Term bincount(C c)
{
    const bool byRow = c.opName() == "DenseBincount" && c[0].rank() == 2;
    const Term size = asInt64(asScalar(c[1]));
    const Term rows = byRow ? dimOf(c[0], 0) : size.integer(1);
    Term bins = minimum(asInt64(c[0]), size);
    if (byRow)
        bins = bins + unsqueeze(iota(rows) * (size + 1), {1});
    const bool isBinary = c.node().attributeOr("binary_output", false);
    // Weights are either absent or one for each value.
    const Term ones = expand(c[2].like(1), {sizeOf(bins)});
    const Term amounts = isBinary ? ones : slice(concat({flattened(c[2]), ones}, 0), 0, 0, sizeOf(bins));
    const Term sums = scatterRows(expand(c[2].like(0), {rows * (size + 1)}), flattened(bins), amounts, "add");
    const Term counts = slice(byRow ? reshape(sums, {rows, size + 1}) : sums, -1, 0, size);
    return isBinary ? minimum(counts, 1) : counts;
}

/// Rows whose id is negative go to a spare segment at the end. `fold` is how an op's name ends. TensorFlow's unsorted
/// extremes start from a finite number, and its sorted ones do not.
Term foldSegments(std::string_view fold, Term data, Term ids, Term count, bool startsFinite = false)
{
    const Term rows = asRows(data, ids);
    const Term places = where(flattened(ids) < 0, count, flattened(asInt64(ids)));
    const auto combine = [&](Term values, const Tensor &neutral, std::string_view how) {
        const Term start = expand(data.builder().constant(neutral), {count + 1, dimsOf(values, 1)});
        return slice(scatterRows(start, places, values, how), 0, 0, count);
    };
    if (fold == "Prod")
        return combine(rows, math::scalarOf(data.dtype(), 1), "mul");
    if (fold == "Min")
        return combine(rows, math::highestOf(data.dtype(), startsFinite), "min");
    if (fold == "Max")
        return combine(rows, math::lowestOf(data.dtype(), startsFinite), "max");
    return combine(rows, math::scalarOf(data.dtype(), 0), "add");
}

std::string_view foldOf(C c)
{
    std::string_view name = c.opName();
    name.remove_prefix(name.find("Segment") + std::size("Segment") - 1);
    return name.substr(0, name.find("With"));
}

/// The inputs are the data, perhaps indices into it, the ids and perhaps the number of segments.
Term foldSortedSegments(C c, Term given)
{
    const int idsInput = c.opName().starts_with("Sparse") ? 2 : 1;
    const Term data = idsInput == 2 ? gather(given, c[1]) : given;
    const Term ids = asInt64(c.atRank(idsInput, 1));
    const Term count = c[idsInput + 1] ? asInt64(c[idsInput + 1]) : elementOf(joined(ids, {-1, ids}), -1) + 1;
    const std::string_view fold = foldOf(c);
    const Term result = foldSegments(fold, data, ids, count);
    if (fold == "Sum" || fold == "Prod")
        return result;
    const Term sizes = unsqueeze(countsOf(ids, count), math::axisRange(1, data.rank()));
    if (fold == "Min" || fold == "Max")
        return where(sizes > 0, result, 0);
    const Term divisor = cast(maximum(sizes, 1), data.dtype());
    return result / (fold == "Mean" ? divisor : op("Sqrt", {divisor}));
}

/// Data of an unknown rank is folded as a matrix.
Term sortedSegments(C c)
{
    if (c[0].shape().hasRank())
        return foldSortedSegments(c, c[0]);
    const Term rowDims = dimsOf(c[0], 1);
    const Term folded = foldSortedSegments(c, reshape(c[0], {dimOf(c[0], 0), productOf(rowDims)}));
    return reshape(folded, {dimOf(folded, 0), rowDims});
}

Terms sparseReshape(C c)
{
    const Term given = productOf(abs(c[2]));
    const Term shape = where(c[2] < 0, productOf(c[1]) / maximum(given, 1), c[2]);
    return {coordinatesOf(flatPlaces(c.atRank(0, 2), c[1]), shape), shape};
}

/// The places of the keys from the smallest up, with equal ones in their own order.
Term risingOrder(Term keys)
{
    return top(keys, dimOf(keys, 0), false)[1];
}

Terms fillEmptyRows(C c)
{
    const Term indices = c.atRank(0, 2);
    const Term rows = gather(indices, indices.integer(0), 1);
    const Term isEmpty = equal(countsOf(rows, elementOf(c[2], 0)), 0);
    const Term emptyRows = placesOf(isEmpty);
    const Term order = risingOrder(concat({rows, emptyRows}, 0));
    const Term added = pad(unsqueeze(emptyRows, {1}), {0, 0}, {0, dimOf(indices, 1) - 1});
    return {gather(concat({indices, added}, 0), order),
            gather(concat({c[1], expand(c[3], {shapeOf(emptyRows)})}, 0), order), isEmpty,
            slice(risingOrder(order), 0, 0, dimOf(rows, 0))};
}

/// The most likely class at each step, less blanks and perhaps repeats, as a sparse [batch, length] tensor.
Terms greedyDecoder(C c)
{
    const Term logits = transpose(c.atRank(0, 3), {1, 0, 2});
    const Term best = op("ArgMax", {logits}, {{"axis", 2}, {"keepdims", 0}});
    const Term isLive = iota(dimOf(logits, 1)) < unsqueeze(asInt64(c[1]), {1});
    Term isKept = isLive & ~equal(best, floorMod(best.integer(c.attribute<int64_t>("blank_index")), dimOf(logits, 2)));
    if (c.attribute<bool>("merge_repeated"))
        isKept = isKept & ~equal(best, slice(pad(best, {0, 1}, {0, 0}, best.integer(-1)), 1, 0, -1));
    const Term kept = placesOf(flattened(isKept));
    const Term columns = gather(flattened(op("CumSum", {asInt64(isKept), best.integer(1)})), kept) - 1;
    const Term longest = reduceAll("ReduceMax", joined(best, {columns, -1})) + 1;
    return {stack({kept / maximum(dimOf(logits, 1), 1), columns}, 1), gather(flattened(best), kept),
            joined(best, {dimOf(logits, 0), longest}),
            -reduce("ReduceSum", where(isLive, reduce("ReduceMax", logits, {2}), 0), {1}, true)};
}

} // namespace

void addSearchRules(Rules &rules)
{
    rules.add({"TopK", "TopKV2"}, [](C c) {
        const Terms found = top(c[0], givenK(c, 1));
        return Terms{found[0], narrowed(found[1], c.outputDType(1))};
    });
    rules.add({"InTopK", "InTopKV2"}, inTopK);
    rules.add({"NthElement"},
              [](C c) { return gather(top(c[0], c[1] + 1, c.attribute<bool>("reverse"))[0], c[1], -1); });
    rules.add({"Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"}, unique);
    rules.add({"ListDiff"}, [](C c) {
        const Term kept = placesOf(equal(countAlong(equal(unsqueeze(c[0], {1}), c[1]), 1), 0));
        return Terms{gather(c[0], kept), narrowed(kept, c.outputDType(1))};
    });
    rules.add({"LowerBound", "UpperBound"}, [](C c) {
        const Term sorted = unsqueeze(c.atRank(0, 2), {1});
        const Term values = unsqueeze(c.atRank(1, 2), {2});
        return narrowed(countAlong(c.opName() == "LowerBound" ? sorted < values : ~(values < sorted), 2),
                        c.outputDType());
    });
    rules.add({"Bucketize"}, bucketize);
    rules.add({"Bincount", "DenseBincount"}, bincount);
    rules.add({"CTCGreedyDecoder"}, greedyDecoder);
    rules.add({"UnsortedSegmentSum", "UnsortedSegmentProd", "UnsortedSegmentMin", "UnsortedSegmentMax"},
              [](C c) { return foldSegments(foldOf(c), c[0], c[1], asInt64(asScalar(c[2])), true); });
    rules.add({"SegmentSum", "SegmentProd", "SegmentMin", "SegmentMax", "SegmentMean", "SparseSegmentSum",
               "SparseSegmentMean", "SparseSegmentSqrtN", "SparseSegmentSumWithNumSegments",
               "SparseSegmentMeanWithNumSegments", "SparseSegmentSqrtNWithNumSegments"},
              sortedSegments);
    rules.add({"SparseReshape"}, sparseReshape);
    rules.add({"SparseReorder"}, [](C c) {
        const Term order = risingOrder(flatPlaces(c.atRank(0, 2), c[2]));
        return Terms{gather(c[0], order), gather(c[1], order)};
    });
    rules.add({"SparseFillEmptyRows"}, fillEmptyRows);
}

} // namespace switchyard::lowering
