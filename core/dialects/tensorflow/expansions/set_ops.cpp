// Operations on sets. A tensor holds one set along its last axis for each place in its other axes.

#include "core/dialects/tensorflow/expansions/expanded_ops.h"
#include "core/dialects/tensorflow/lowering/sparse_terms.h"

#include <absl/strings/ascii.h>

namespace switchyard::lowering {
namespace {

struct Sets {
    /// The shape without its last axis.
    Term grid;
    /// All the elements, and for each the flat place of its set in that shape.
    Term values;
    Term owners;
};

Sets denseSets(Term x)
{
    if (x.shape().hasRank())
        math::requireRankAtLeast(x.shape().dims(), 2, "A tensor of sets");
    return {dimsOf(x, 0, -1), flattened(x), iota(sizeOf(x)) / maximum(dimOf(x, -1), 1)};
}

/// From three inputs: the coordinates, the values and the shape.
Sets sparseSets(const ExpansionCall &call, int first)
{
    const Term values = call.input(first + 1);
    const Term shape = call.input(first + 2);
    requireDims(values, {unknownDim});
    requireDims(shape, {unknownDim});
    requireDims(call.input(first), {values.shape().dim(0), shape.shape().dim(0)});
    if (const int64_t rank = shape.shape().dim(0); rank == 0 || rank == 1)
        math::fail("A tensor of sets must have at least rank 2, but has rank {}.", rank);
    const Term grid = slice(flattened(shape), 0, 0, -1);
    return {grid, flattened(values), flatPlaces(slice(call.input(first), 1, 0, -1), grid)};
}

/// Of a vector: its distinct elements in rising order, where each first is, which of them each element is, and how
/// often each occurs.
struct Distinct {
    explicit Distinct(Term x)
    {
        const Terms found = opWithOutputs(4, "Unique", {x});
        values = found[0];
        firstPlaces = found[1];
        numbers = found[2];
        counts = found[3];
    }

    Term values;
    Term firstPlaces;
    Term numbers;
    Term counts;
};

/// The distinct pairs of a set and a value, ordered by set and then by value.
struct Members {
    Members(Term givenOwners, Term givenValues)
    {
        const Distinct kinds(givenValues);
        const Distinct pairs(givenOwners * sizeOf(kinds.values) + kinds.numbers);
        owners = gather(givenOwners, pairs.firstPlaces);
        values = gather(givenValues, pairs.firstPlaces);
        numbers = pairs.numbers;
    }

    Term owners;
    Term values;
    /// For each element that was given, which pair it is.
    Term numbers;
};

Term isInResult(const std::string &operation, Term inFirst, Term inSecond)
{
    if (operation == "a-b")
        return ~inSecond;
    if (operation == "b-a")
        return ~inFirst;
    if (operation == "intersection")
        return inFirst & inSecond;
    if (operation != "union")
        math::fail("The set_operation must be a-b, b-a, intersection or union.");
    return inFirst | inSecond;
}

/// Gives a sparse tensor, in which each set rises.
Terms combineSets(const ExpansionCall &call)
{
    const std::string &name = call.node().op.name();
    const bool startsDense = name.starts_with("Dense");
    const Sets a = startsDense ? denseSets(call.input(0)) : sparseSets(call, 0);
    const Sets b = name.starts_with("DenseToDense") ? denseSets(call.input(1)) : sparseSets(call, startsDense ? 1 : 3);
    if (a.grid.constant() && b.grid.constant())
        math::sameDims(a.grid.constant()->toInts(), b.grid.constant()->toInts());
    const Members members(concat({a.owners, b.owners}, 0), concat({a.values, b.values}, 0));
    const auto isAmong = [&](Term numbers) { return countsOf(numbers, sizeOf(members.owners)) > 0; };
    const Term firstCount = sizeOf(a.owners);
    const Term kept = placesOf(isInResult(absl::AsciiStrToLower(call.node().attribute<std::string>("set_operation")),
                                          isAmong(slice(members.numbers, 0, 0, firstCount)),
                                          isAmong(slice(members.numbers, 0, firstCount))));
    const Term owners = gather(members.owners, kept);
    const Distinct sets(owners);
    const Term columns = iota(sizeOf(owners)) - gather(sets.firstPlaces, sets.numbers);
    return {concat({coordinatesOf(owners, a.grid), unsqueeze(columns, {1})}, 1), gather(members.values, kept),
            joined(owners, {a.grid, longestOf(sets.counts)})};
}

void inferCombinedSets(InferCall &call)
{
    const bool startsDense = call.node().op.name().starts_with("Dense");
    const int64_t rank = startsDense ? call.shape(0).rank() : dimsAtRank(call, 2, 1)[0];
    setShapes(call, {{unknownDim, rank}, {unknownDim}, {rank}});
}

Term countMembers(const ExpansionCall &call)
{
    const Sets sets = sparseSets(call, 0);
    const Term counts = countsOf(Members(sets.owners, sets.values).owners, productOf(sets.grid));
    return cast(reshape(counts, {sets.grid}), DType::Int32);
}

Shape inferSetSizes(InferCall &call)
{
    const Shape whole = call.shapeFromValue(2);
    return whole.rank() > 0 ? Shape(math::withoutAxis(whole.dims(), -1)) : Shape();
}

} // namespace
} // namespace switchyard::lowering

void switchyard::tensorflow_ops::addSetOps(OpRegistry &ops)
{
    lowering::addExpanded<lowering::combineSets>(
        ops, {"DenseToDenseSetOperation", "DenseToSparseSetOperation", "SparseToSparseSetOperation"}, Category::Index,
        lowering::inferCombinedSets);
    lowering::addExpanded<lowering::countMembers>(ops, {"SetSize"}, Category::Index, lowering::inferSetSizes);
}
