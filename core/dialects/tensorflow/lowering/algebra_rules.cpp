// Determinants, inverses and linear systems. ONNX has only Det, and ONNX Runtime has that only for float32.

#include "core/dialects/onnx/ops/expansions.h"
#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {
namespace {

/// With one batch axis, whatever the rank.
Term asStack(Term matrices)
{
    return reshape(widened(matrices), {productOf(dimsOf(matrices, 0, -2)), dimOf(matrices, -2), dimOf(matrices, -1)});
}

/// Gauss-Jordan elimination of a stack of matrices, in a Loop that clears one column in each trip. The row with the
/// largest entry in that column is swapped up first.
struct Elimination {
    /// With `mayBeSingular`, a column of zeros is passed over. Otherwise it makes the result infinite or NaN.
    Elimination(Term matrices, bool mayBeSingular)
    {
        const Term batch = dimOf(matrices, 0);
        const Term size = dimOf(matrices, 1);
        const Term rows = iota(size);
        const Term firstRows = unsqueeze(iota(batch) * size, {1});
        const auto clearColumn = [&](Term column, const Terms &carried) -> Trip {
            const Term isOwnRow = equal(rows, column);
            const Term sizes = where(rows < column, -1, abs(gather(carried[0], column, 2)));
            const Term best = op("ArgMax", {sizes}, {{"axis", 1}});
            const Term order = where(isOwnRow, best, where(equal(rows, best), column, rows));
            const Term swapped = gather(reshape(carried[0], {batch * size, dimOf(matrices, 2)}), firstRows + order);
            const Term entries = gather(swapped, asVector(column), 2);
            const Term pivot = gather(entries, asVector(column), 1);
            const Term unitRow =
                gather(swapped, asVector(column), 1) / (mayBeSingular ? where(equal(pivot, 0), 1, pivot) : pivot);
            return {{where(unsqueeze(isOwnRow, {1}), unitRow, swapped - entries * unitRow)},
                    {flattened(pivot) * where(equal(flattened(best), column), pivot.like(1), -1)}};
        };
        const Terms results = matrices.builder().loop(size, {}, {matrices}, clearColumn);
        solutions = slice(results[0], 2, size);
        factors = reshape(results[1], {size, batch});
    }

    /// What has become of the columns to the right of the square.
    Term solutions;
    /// The product of each column is a determinant.
    Term factors;
};

/// Input 0 is on the left of the equations.
Term solved(C c, Term rightSides, Term shape)
{
    const Term given = asStack(c[0]);
    const Term left = c.attribute<bool>("adjoint") ? transpose(given, {0, 2, 1}) : given;
    return cast(reshape(Elimination(concat({left, rightSides}, 2), false).solutions, {shape}), c.outputDType());
}

Term inverse(C c)
{
    const Term left = asStack(c[0]);
    const Term places = iota(dimOf(left, 1));
    const Term identity = cast(equal(places, unsqueeze(places, {1})), left.dtype());
    return solved(c, expand(identity, {shapeOf(left)}), shapeOf(c[0]));
}

/// One number for each matrix of input 0, from its factors.
Term reducedFactors(C c, std::string_view reduction, Term factors)
{
    return cast(reshape(reduce(reduction, factors, {0}), {dimsOf(c[0], 0, -2)}), c.outputDType());
}

Term determinant(C c)
{
    if (c[0].dtype() != DType::Float64)
        return cast(op("Det", {widened(c[0])}), c.outputDType());
    return reducedFactors(c, "ReduceProd", Elimination(asStack(c[0]), true).factors);
}

Terms logDeterminant(C c)
{
    const Term factors = Elimination(asStack(c[0]), true).factors;
    return {reducedFactors(c, "ReduceProd", op("Sign", {factors})),
            reducedFactors(c, "ReduceSum", op("Log", {abs(factors)}))};
}

} // namespace

void addAlgebraRules(Rules &rules)
{
    rules.add({"MatrixDeterminant"}, determinant);
    rules.add({"LogMatrixDeterminant"}, logDeterminant);
    rules.add({"MatrixInverse"}, inverse);
    rules.add({"MatrixSolve"}, [](C c) { return solved(c, asStack(c[1]), shapeOf(c[1])); });
}

} // namespace switchyard::lowering
