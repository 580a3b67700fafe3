// Ragged tensors, and the CTC decoders, whose results are ragged too.

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <cmath>
#include <map>

namespace switchyard::tensorflow_ops {
namespace {

/// For each ragged axis, where each row starts in the next, and then where the last ends.
using Splits = std::vector<Dims>;

void requireSplits(const Splits &splits, int64_t valueCount)
{
    for (size_t level = 0; level < splits.size(); ++level) {
        const Dims &own = splits[level];
        const int64_t end = level + 1 < splits.size() ? std::ssize(splits[level + 1]) - 1 : valueCount;
        if (own.empty() || own[0] != 0 || !std::ranges::is_sorted(own) || own.back() != end)
            fail("The row splits must rise from 0 to {}.", end);
    }
    if (splits.empty())
        fail("A ragged tensor needs row splits.");
}

/// Where the values of a ragged tensor lie in the dense one that just holds them.
struct Placement {
    explicit Placement(const Splits &splits) : dims{std::ssize(splits[0]) - 1}, coordinates(axisRange(0, dims[0]))
    {
        for (const Dims &level : splits) {
            const int64_t depth = rankOf(dims);
            dims.push_back(0);
            Dims deeper;
            for (int64_t row = 0; row + 1 < std::ssize(level); ++row) {
                dims.back() = std::max(dims.back(), level[row + 1] - level[row]);
                for (int64_t column = 0; column < level[row + 1] - level[row]; ++column) {
                    deeper.insert(deeper.end(), &coordinates[row * depth], &coordinates[row * depth] + depth);
                    deeper.push_back(column);
                }
            }
            coordinates = std::move(deeper);
        }
    }

    Tensor indices() const
    {
        return Tensor::ofInts(DType::Int64, {std::ssize(coordinates) / rankOf(dims), rankOf(dims)}, coordinates);
    }

    Dims dims;
    Dims coordinates; ///< A full set for each value.
};

void inferToSparse(InferCall &call)
{
    const int values = call.inputCount() - 1;
    const int64_t rank = addDims(call.shape(values).rank(), values);
    setShapes(call, {{sizeOf(call, values), rank}, {sizeOf(call, values)}, {rank}});
}

void evaluateToSparse(KernelCall &call)
{
    const Tensor &values = call.input(call.inputCount() - 1);
    Splits splits = splitsOf(call, call.inputCount() - 1);
    for (int64_t rows = values.dim(0); const int64_t dim : dimsFrom(values.dims(), 1)) {
        splits.push_back((iota(rows + 1) * Tensor::scalar(dim)).toInts());
        rows *= dim;
    }
    const Placement placement(splits);
    const Dims dims = joinDims(subDims(placement.dims, 0, call.inputCount()), dimsFrom(values.dims(), 1));
    setOutputs(call, {placement.indices(), values.reshaped({values.size()}), intVector(DType::Int64, dims)});
}

Dims splitsFromRowIds(const Dims &rowIds, int64_t rows)
{
    if (rows < 0 || !std::ranges::is_sorted(rowIds))
        fail("The row ids must be sorted, and the number of rows at least 0.");
    AllocationLimit::check(rows, sizeof(int64_t));
    Dims splits;
    for (int64_t row = 0; row <= rows; ++row)
        splits.push_back(std::ranges::lower_bound(rowIds, row) - rowIds.begin());
    return splits;
}

/// The partitions are row splits, or row ids after the number of rows.
Splits partitionsOf(const KernelCall &call)
{
    Splits splits;
    int64_t rows = -1;
    for (int input = 3; const std::string &kind : call.attribute<std::vector<std::string>>("row_partition_types")) {
        if (kind == "FIRST_DIM_SIZE") {
            rows = call.input(input++).toInt();
            continue;
        }
        if (kind != "ROW_SPLITS" && kind != "VALUE_ROWIDS")
            fail("A row partition must be ROW_SPLITS, VALUE_ROWIDS or FIRST_DIM_SIZE.");
        const Dims given = vectorOf(call, input++);
        splits.push_back(kind == "ROW_SPLITS" ? given : splitsFromRowIds(given, rows));
        rows = splits.back().empty() ? 0 : splits.back().back();
    }
    requireSplits(splits, call.input(1).dim(0));
    return splits;
}

void inferToTensor(InferCall &call)
{
    const auto &kinds = call.attribute<std::vector<std::string>>("row_partition_types");
    const Shape asked = call.shapeFromValue(0);
    call.setShape(0, asked);
    if (!call.shape(1).hasRank())
        return;
    const Dims outer(1 + kinds.size() - std::ranges::count(kinds, "FIRST_DIM_SIZE"), unknownDim);
    const Dims dims = joinDims(outer, dimsFrom(call.shape(1).dims(), 1));
    call.setShape(0, asked.hasRank() ? sameDims(asked.dims(), dims) : dims);
}

Tensor evaluateToTensor(KernelCall &call)
{
    const Tensor &values = call.input(1);
    const Placement placement(partitionsOf(call));
    const int depth = rankOf(placement.dims);
    const Dims inner = dimsFrom(values.dims(), 1);
    Dims dims = joinDims(Dims(depth, unknownDim), inner);
    if (call.input(0).rank() > 0)
        dims = sameDims(Shape(vectorOf(call, 0)).dims(), dims);
    for (int axis = 0; axis < depth; ++axis)
        dims[axis] = dims[axis] == unknownDim ? placement.dims[axis] : dims[axis];
    const Tensor defaults = broadcastTo(broadcastTo(call.input(2), inner), dims);
    Dims rows(values.dim(0), 0);
    for (size_t i = 0; i < placement.coordinates.size(); ++i) {
        int64_t &row = rows[i / depth];
        const int64_t dim = dims[i % depth];
        row = row < 0 || placement.coordinates[i] >= dim ? -1 : row * dim + placement.coordinates[i];
    }
    return scatterRows(defaults, rows, productOfDims(inner), values, {});
}

void inferRaggedGather(InferCall &call)
{
    const int last = call.outputCount() - 1;
    for (int index = 0; index < last; ++index)
        call.setShape(index, Shape::ofRank(1));
    if (const Shape &values = call.shape(call.inputCount() - 2); values.hasRank())
        call.setShape(last, withDim(values.dims(), 0, unknownDim));
}

void evaluateRaggedGather(KernelCall &call)
{
    const Tensor &indices = call.input(call.inputCount() - 1);
    const auto dtype = call.attribute<DType>("Tsplits");
    Tensors outputs;
    for (int axis = 1; axis < indices.rank(); ++axis)
        outputs.push_back(
            cast(iota(AxisView(indices.dims(), axis).outer + 1) * Tensor::scalar(indices.dim(axis)), dtype));
    Dims rows = indices.toInts();
    for (const Dims &level : splitsOf(call, call.inputCount() - 2)) {
        Dims deeper;
        Dims splits = {0};
        for (const int64_t row : rows) {
            if (row < 0 || row >= std::ssize(level) - 1)
                fail("The index {} is not in [0, {}).", row, level.size() - 1);
            AllocationLimit::check(splits.emplace_back(splits.back() + level[row + 1] - level[row]), sizeof(int64_t));
            deeper = joinDims(std::move(deeper), axisRange(level[row], level[row + 1]));
        }
        outputs.push_back(intVector(dtype, splits));
        rows = std::move(deeper);
    }
    outputs.push_back(gather(call.input(call.inputCount() - 2), intVector(DType::Int64, rows)));
    setOutputs(call, std::move(outputs));
}

void evaluateRaggedRange(KernelCall &call)
{
    Dims rows = {1};
    for (const int input : {0, 1, 2})
        rows = broadcastDims(rows, call.input(input).dims());
    requireRank(rows, 1, "An input");
    const auto entry = [&](int input, int64_t row) {
        const Tensor &given = call.input(input);
        return given.size() == 1 ? given.reshaped({}) : rowOf(given, row);
    };
    Tensors parts = {Tensor::zeros(call.input(0).dtype(), {0})};
    Dims splits = {0};
    for (int64_t row = 0; row < rows[0]; ++row) {
        // Unlike Range, it adds the step again and again, so floats drift.
        const int64_t length = rangeLength(entry(0, row), entry(1, row), entry(2, row));
        const Tensor steps = concat(Tensors{entry(0, row).reshaped({1}), fill({length}, entry(2, row))}, 0);
        parts.push_back(sliceAxis(accumulate(Binary::Add, steps, 0, false, false), 0, 0, length));
        splits.push_back(splits.back() + parts.back().size());
        AllocationLimit::check(splits.back(), sizeof(int64_t));
    }
    setOutputs(call, {intVector(call.attribute<DType>("Tsplits"), splits), concat(parts, 0)});
}

/// A sequence of labels, and the logarithm of its probability.
struct Path {
    Dims labels;
    double score = 0;
};

Dims withoutRepeats(Dims labels)
{
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    return labels;
}

double logAdd(double a, double b)
{
    return std::isinf(std::min(a, b)) ? std::max(a, b) : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// The logarithms of the probabilities of a prefix, by whether the last step was a blank.
struct Prefix {
    double inBlank = -HUGE_VAL;
    double inLabel = -HUGE_VAL;

    double total() const { return logAdd(inBlank, inLabel); }
};
using Beam = std::vector<std::pair<Dims, Prefix>>;

/// One step of a prefix beam search, in which the last class is the blank. The result has the best first.
Beam advanced(const Beam &beam, std::span<const double> logarithms, int64_t width)
{
    std::map<Dims, Prefix> next;
    for (const auto &[labels, prefix] : beam)
        next[labels] = {prefix.total() + logarithms.back(),
                        labels.empty() ? -HUGE_VAL : prefix.inLabel + logarithms[labels.back()]};
    double least = std::ssize(beam) < width ? -HUGE_VAL : HUGE_VAL; // What a new prefix must beat.
    for (const auto &[labels, prefix] : next)
        least = std::min(least, prefix.total());
    for (const auto &[labels, prefix] : beam) {
        Dims longer = joinDims(labels, {0});
        for (int64_t &label = longer.back(); label < std::ssize(logarithms) - 1; ++label) {
            const bool repeats = !labels.empty() && label == labels.back();
            const double score = (repeats ? prefix.inBlank : prefix.total()) + logarithms[label];
            if (score > least || next.contains(longer))
                next[longer].inLabel = logAdd(next[longer].inLabel, score);
        }
    }
    Beam result(next.begin(), next.end());
    std::ranges::stable_sort(result, std::greater(), [](const auto &entry) { return entry.second.total(); });
    result.resize(std::min(std::ssize(result), width));
    return result;
}

std::vector<Path> searchedPaths(const KernelCall &call, const Tensor &steps)
{
    const Tensor logarithms = logSoftmax(steps, 1);
    if (std::ranges::any_of(logarithms.values<double>(), [](double value) { return std::isnan(value); }))
        fail("The logits hold NaN.");
    Beam beam = {{{}, {.inBlank = 0}}};
    for (int64_t time = 0; time < steps.dim(0); ++time)
        beam = advanced(beam, logarithms.values<double>().subspan(time * steps.dim(1), steps.dim(1)),
                        std::max<int64_t>(call.attribute<int64_t>("beam_width"), 1));
    std::vector<Path> paths;
    for (const auto &[labels, prefix] : beam)
        paths.push_back({call.attribute<bool>("merge_repeated") ? withoutRepeats(labels) : labels, prefix.total()});
    return paths;
}

/// Its score is the negated sum of the logits.
std::vector<Path> greedyPath(const KernelCall &call, const Tensor &steps)
{
    const auto blank = call.attribute<int64_t>("blank_index");
    const Dims best = argReduce(Reduction::Max, steps, 1).toInts();
    Path path = {call.attribute<bool>("merge_repeated") ? withoutRepeats(best) : best,
                 -reduce(Reduction::Sum, reduce(Reduction::Max, steps, Dims{1}, false), Dims{0}, false).toDouble()};
    path.labels.erase(std::remove(path.labels.begin(), path.labels.end(), blank < 0 ? blank + steps.dim(1) : blank),
                      path.labels.end());
    return {path};
}

/// The outputs are the indices of each of the top paths, their values, their shapes, and then all their scores.
void inferDecoder(InferCall &call)
{
    const int count = call.outputCount() / 3;
    for (int path = 0; path < count; ++path) {
        call.setShape(path, Dims{unknownDim, 2});
        call.setShape(count + path, Dims{unknownDim});
        call.setShape(2 * count + path, Dims{2});
    }
    call.setShape(3 * count, Dims{dimsAtRank(call, 0, 3)[1], count});
}

template <std::vector<Path> (*decode)(const KernelCall &, const Tensor &)>
void evaluateDecoder(KernelCall &call)
{
    const Tensor logits = cast(transpose(call.input(0), Dims{1, 0, 2}), DType::Float64);
    const Dims lengths = vectorOf(call, 1);
    const int64_t batch = sameDim(logits.dim(0), std::ssize(lengths));
    if (logits.dim(2) == 0)
        fail("The logits have no classes.");
    const int count = call.outputCount() / 3;
    Splits splits(count, Dims{0});
    std::vector<Dims> labels(count);
    std::vector<double> scores;
    for (int64_t entry = 0; entry < batch; ++entry) {
        const std::vector<Path> paths = decode(call, sliceAxis(rowOf(logits, entry), 0, 0, lengths[entry]));
        if (std::ssize(paths) < count)
            fail("{} paths are wanted, but there are only {}.", count, paths.size());
        for (int path = 0; path < count; ++path) {
            labels[path] = joinDims(std::move(labels[path]), paths[path].labels);
            splits[path].push_back(std::ssize(labels[path]));
            scores.push_back(paths[path].score);
        }
    }
    for (int path = 0; path < count; ++path) {
        const Placement placement({splits[path]});
        call.setOutput(path, placement.indices());
        call.setOutput(count + path, intVector(DType::Int64, labels[path]));
        call.setOutput(2 * count + path, intVector(DType::Int64, placement.dims));
    }
    call.setOutput(3 * count, cast(Tensor::of({batch, count}, scores), call.input(0).dtype()));
}

void inferRaggedBincount(InferCall &call)
{
    const int64_t splits = dimsAtRank(call, 0, 1)[0];
    call.setShape(0, Dims{splits > 0 ? splits - 1 : unknownDim, dimFromValue(call, 2)});
}

/// Counts the values of each row by itself.
Tensor evaluateRaggedBincount(KernelCall &call)
{
    const Dims splits = vectorOf(call, 0);
    requireSplits({splits}, call.input(1).size());
    const int64_t rows = std::ssize(splits) - 1;
    return countIntoBins(call, 1, {rows, call.input(2).toInt()}, splits);
}

} // namespace

Splits splitsOf(const KernelCall &call, int count)
{
    Splits splits;
    for (int index = 0; index < count; ++index)
        splits.push_back(vectorOf(call, index));
    requireSplits(splits, call.input(count).dim(0));
    return splits;
}

void addRaggedOps(OpRegistry &ops)
{
    const Family family(ops, Category::Index);
    family.add({"RaggedBincount"}, inferRaggedBincount, evaluateRaggedBincount);
    family.add({"RaggedRange"}, inferTwoVectors, evaluateRaggedRange);
    family.add({"RaggedGather"}, inferRaggedGather, evaluateRaggedGather);
    family.add({"RaggedTensorToTensor"}, inferToTensor, evaluateToTensor);
    family.add({"RaggedTensorToSparse"}, inferToSparse, evaluateToSparse);
    family.add({"CTCGreedyDecoder"}, inferDecoder, evaluateDecoder<greedyPath>);
    family.add({"CTCBeamSearchDecoder"}, inferDecoder, evaluateDecoder<searchedPaths>);
}

} // namespace switchyard::tensorflow_ops
