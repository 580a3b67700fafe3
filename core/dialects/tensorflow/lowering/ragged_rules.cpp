// A ragged axis is given by its splits: where each row starts in the next axis, and then where the last ends.

#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/lowering/sparse_terms.h"

namespace switchyard::lowering {
namespace {

Term runningSums(Term x, int64_t axis = 0)
{
    return op("CumSum", {x, x.integer(axis)});
}

/// One ragged axis.
struct Partition {
    explicit Partition(Term givenSplits) : splits(asInt64(givenSplits)) {}
    static Partition ofLengths(Term lengths) { return Partition(runningSums(joined(lengths, {0, lengths}))); }

    Term rowCount() const { return dimOf(splits, 0) - 1; }
    Term total() const { return elementOf(splits, -1); }
    Term lengths() const { return slice(splits, 0, 1) - slice(splits, 0, 0, -1); }
    /// For each item, its row: the number of rows that end at or before it.
    Term rows() const { return slice(runningSums(countsOf(slice(splits, 0, 1), total() + 1)), 0, 0, -1); }
    /// For each item, its place in its row.
    Term columns() const { return iota(total()) - gather(splits, rows()); }

    Term splits;
};

/// Where the values of a ragged tensor lie in the dense one that just holds them.
struct Placement {
    explicit Placement(const std::vector<Partition> &partitions)
        : coordinates(unsqueeze(iota(partitions.at(0).rowCount()), {1})), dims{partitions[0].rowCount()}
    {
        for (const Partition &partition : partitions) {
            coordinates = concat({gather(coordinates, partition.rows()), unsqueeze(partition.columns(), {1})}, 1);
            dims.emplace_back(longestOf(partition.lengths()));
        }
    }

    Term coordinates;
    Pieces dims;
};

/// The first inputs.
std::vector<Partition> leadingSplits(C c, int count)
{
    std::vector<Partition> partitions;
    partitions.reserve(count);
    for (int input = 0; input < count; ++input)
        partitions.emplace_back(c.atRank(input, 1));
    return partitions;
}

Terms raggedToSparse(C c)
{
    const Term values = c[c.inputCount() - 1];
    const Placement placement(leadingSplits(c, c.inputCount() - 1));
    const Term shape = joined(values, {joined(values, placement.dims), dimsOf(values, 1)});
    if (values.shape().rank() == 1)
        return {placement.coordinates, values, shape};
    const Term own = coordinatesOf(iota(sizeOf(values)), shapeOf(values));
    return {concat({gather(placement.coordinates, gather(own, own.integer(0), 1)), slice(own, 1, 1)}, 1),
            flattened(values), shape};
}

/// From input 3 on, they are splits, or the row of each item after the number of rows.
std::vector<Partition> describedPartitions(C c)
{
    std::vector<Partition> partitions;
    Term rowCount;
    for (int input = 3; const std::string &kind : c.attribute<std::vector<std::string>>("row_partition_types")) {
        if (input == c.inputCount())
            throw Error("its row partitions are malformed");
        if (kind == "FIRST_DIM_SIZE")
            rowCount = asInt64(asScalar(c[input]));
        else if (kind == "ROW_SPLITS")
            rowCount = partitions.emplace_back(c.atRank(input, 1)).total();
        else if (kind == "VALUE_ROWIDS" && rowCount)
            rowCount =
                partitions.emplace_back(Partition::ofLengths(countsOf(asInt64(c.atRank(input, 1)), rowCount))).total();
        else
            throw Error("its row partitions are malformed");
        ++input;
    }
    if (partitions.empty())
        throw Error("its row partitions are malformed");
    return partitions;
}

/// Each place of the result reads a value, or the default that is put after them. Values that the shape cuts off go to
/// a spare place.
Term raggedToTensor(C c)
{
    const Placement placement(describedPartitions(c));
    const Term values = c[1];
    const int64_t depth = std::ssize(placement.dims);
    const Term asked = slice(joined(values, {c[0], values.ints(Dims(depth, -1))}), 0, 0, depth);
    const Term shape = where(asked < 0, joined(values, placement.dims), asked);
    const Term size = productOf(shape);
    const Term isCut = reduce("ReduceSum", asInt64(placement.coordinates >= shape), {1}) > 0;
    const Term places = where(isCut, size, flatPlaces(placement.coordinates, shape));
    const Term sources = op("ScatterElements", {expand(dimOf(values, 0), {size + 1}), places, iota(dimOf(places, 0))});
    return gather(concat({values, expand(c[2], {1, dimsOf(values, 1)})}, 0),
                  reshape(slice(sources, 0, 0, -1), {shape}));
}

/// The axes of the indices past the first become ragged ones, whose rows are all of one length.
Terms raggedGather(C c)
{
    const int depth = c.inputCount() - 2;
    const Term indices = c[depth + 1];
    if (indices.shape().rank() == 0)
        throw Error("its index is a scalar");
    Terms outputs;
    for (int axis = 1; axis < c.outputCount() - depth; ++axis)
        outputs.push_back(
            narrowed(iota(productOf(dimsOf(indices, 0, axis)) + 1) * dimOf(indices, axis), c.outputDType()));
    Term rows = asInt64(flattened(indices));
    for (const Partition &given : leadingSplits(c, depth)) {
        const Partition taken = Partition::ofLengths(gather(given.lengths(), rows));
        outputs.push_back(narrowed(taken.splits, c.outputDType()));
        rows = gather(gather(given.splits, rows), taken.rows()) + taken.columns();
    }
    outputs.push_back(gather(c[depth], rows));
    return outputs;
}

Terms raggedRange(C c)
{
    const DType dtype = c[0].dtype();
    const auto wide = [&](int input) { return isFloat(dtype) ? asVector(c[input]) : asInt64(asVector(c[input])); };
    const Term distance = wide(1) - wide(0);
    const Term count = isFloat(dtype) ? asInt64(op("Ceil", {distance / wide(2)}))
                                      : (distance + wide(2) + where(wide(2) < 0, distance.like(1), -1)) / wide(2);
    const Partition partition = Partition::ofLengths(where(count > 0, count, 0));
    const Term splits = narrowed(partition.splits, c.outputDType());
    const Term starts = expand(c[0], {shapeOf(count)});
    const Term steps = expand(c[2], {shapeOf(count)});
    const Term rows = partition.rows();
    if (!isFloat(dtype))
        return {splits, gather(starts, rows) + cast(partition.columns(), dtype) * gather(steps, rows)};
    // TensorFlow adds the step again and again, so floats drift.
    const Term width = longestOf(count);
    const Term sums = runningSums(where(equal(iota(width), 0), unsqueeze(starts, {1}), unsqueeze(steps, {1})), 1);
    return {splits, gather(flattened(sums), rows * width + partition.columns())};
}

} // namespace

void addRaggedRules(Rules &rules)
{
    rules.add({"RaggedRange"}, raggedRange);
    rules.add({"RaggedGather"}, raggedGather);
    rules.add({"RaggedTensorToSparse"}, raggedToSparse);
    rules.add({"RaggedTensorToTensor"}, raggedToTensor);
}

} // namespace switchyard::lowering
