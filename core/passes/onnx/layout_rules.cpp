#include "core/passes/onnx/rules.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

using C = const Call &;

/// Column 0 or 1 of a matrix of paddings or crops.
Term marginsOf(Term pairs, int side)
{
    return gather(asInt64(pairs), pairs.integer(side), 1);
}

Term padded(C c)
{
    return pad(c[0], {marginsOf(c[1], 0)}, {marginsOf(c[1], 1)}, c[2] ? asScalar(c[2]) : Term());
}

Term mirrorPad(C c)
{
    const Term before = marginsOf(c[1], 0);
    const Term after = marginsOf(c[1], 1);
    if (c.attribute<std::string>("mode") == "REFLECT")
        return op("Pad", {c[0], joined(before, {before, after})}, {{"mode", std::string("reflect")}});
    Term x = c[0];
    for (int axis = 0; axis < c[0].rank(); ++axis) {
        const Term added = elementOf(before, axis) + elementOf(after, axis);
        if (added.constant() && added.constant()->toInt() == 0)
            continue;
        const Term dim = dimOf(x, axis);
        const Term places = iota(dim + added) - elementOf(before, axis);
        x = gather(x, minimum(maximum(places, -1 - places), dim * 2 - 1 - places), axis);
    }
    return x;
}

Term depthShuffle(C c)
{
    const Term image = c.hasChannelsFirst() ? c.atRank(0, 4) : channelsFirst(c.atRank(0, 4));
    const Term result = op(c.opName(), {image}, {{"blocksize", c.attribute<int64_t>("block_size")}});
    return c.hasChannelsFirst() ? result : channelsLast(result);
}

/// What SpaceToBatch and BatchToSpace share. The ND forms take the blocks as input 1, and the margins come last.
struct Blocks {
    explicit Blocks(C c)
        : sizes(c.opName().ends_with("ND") ? c.ints(1) : Dims(2, c.attribute<int64_t>("block_size"))),
          count(math::rankOf(sizes)), rest(c[0].rank() - 1 - count), before(marginsOf(c[c.inputCount() - 1], 0)),
          after(marginsOf(c[c.inputCount() - 1], 1))
    {
        if (rest < 0 || std::ranges::any_of(sizes, [](int64_t size) { return size < 1; }))
            throw Error("its blocks do not suit its input");
    }

    Dims sizes;
    int count;
    int rest;
    Term before;
    Term after;
};

Term spaceToBatch(C c)
{
    const Blocks blocks(c);
    const Term none = c[0].ints(Dims(blocks.rest, 0));
    const Term x = pad(c[0], {0, blocks.before, none}, {0, blocks.after, none});
    Pieces apart = {dimOf(x, 0)};
    Pieces result = {dimOf(x, 0) * static_cast<double>(elementCount(blocks.sizes))};
    Dims order(2 * blocks.count + 1, 0);
    for (int i = 0; i < blocks.count; ++i) {
        result.emplace_back(dimOf(x, i + 1) / x.integer(blocks.sizes[i]));
        apart.insert(apart.end(), {result.back(), blocks.sizes[i]});
        order[i] = 2 * i + 2;
        order[blocks.count + 1 + i] = 2 * i + 1;
    }
    for (Pieces *dims : {&apart, &result})
        dims->emplace_back(dimsOf(x, blocks.count + 1));
    order = math::joinDims(order, math::axisRange(std::ssize(order), std::ssize(order) + blocks.rest));
    return reshape(transpose(reshape(x, apart), order), result);
}

Term batchToSpace(C c)
{
    const Blocks blocks(c);
    const Term x = c[0];
    const Term batch = dimOf(x, 0) / x.integer(elementCount(blocks.sizes));
    Dims order = {blocks.count};
    for (int i = 0; i < blocks.count; ++i)
        order.insert(order.end(), {blocks.count + 1 + i, i});
    order = math::joinDims(order, math::axisRange(std::ssize(order), std::ssize(order) + blocks.rest));
    const Term space = dimsOf(x, 1, blocks.count + 1) * x.ints(blocks.sizes);
    const Term whole = reshape(transpose(reshape(x, {x.ints(blocks.sizes), batch, dimsOf(x, 1)}), order),
                               {batch, space, dimsOf(x, blocks.count + 1)});
    return op("Slice", {whole, blocks.before, space - blocks.after, x.ints(math::axisRange(1, blocks.count + 1))});
}

/// For each place of a matrix, its column less its row.
Term diagonalNumbers(Term rows, Term columns)
{
    return iota(columns) - unsqueeze(iota(rows), {1});
}

Term bandPart(C c)
{
    const Term diagonal = diagonalNumbers(dimOf(c[0], -2), dimOf(c[0], -1));
    const Term below = asInt64(c[1]);
    const Term above = asInt64(c[2]);
    return where(((below < 0) | (-diagonal <= below)) & ((above < 0) | (diagonal <= above)), c[0], 0);
}

/// The one diagonal that input `index` names.
int64_t diagonalOf(C c, int index)
{
    const Dims ends = c[index] ? c.ints(index) : Dims{0};
    if (ends.empty() || ends.front() != ends.back())
        throw Error("it works on several diagonals at once");
    return ends.front();
}

Term withDiagonal(Term matrices, Term rows, Term columns, Term values, int64_t k)
{
    const Term spread = k >= 0 ? pad(unsqueeze(values, {-1}), {expand(rows.integer(0), {rankOf(values) + 1})},
                                     {expand(rows.integer(0), {rankOf(values) - 1}), rows - dimOf(values, -1), 0})
                               : pad(unsqueeze(values, {-2}), {expand(rows.integer(0), {rankOf(values) + 1})},
                                     {expand(rows.integer(0), {rankOf(values)}), columns - dimOf(values, -1)});
    return where(equal(diagonalNumbers(rows, columns), rows.integer(k)), spread, matrices);
}

Term matrixDiag(C c)
{
    const int64_t k = diagonalOf(c, 1);
    const Term length = dimOf(c[0], -1);
    Term rows = length + length.integer(std::max<int64_t>(-k, 0));
    Term columns = length + length.integer(std::max<int64_t>(k, 0));
    if (c[2]) {
        const Term isSquare = (c[2] < 0) & (c[3] < 0);
        const Term side = maximum(rows, columns);
        rows = where(isSquare, side, maximum(rows, asInt64(c[2])));
        columns = where(isSquare, side, maximum(columns, asInt64(c[3])));
    }
    return withDiagonal(c[4] ? c[4] : c[0].like(0), rows, columns, c[0], k);
}

Term matrixDiagPart(C c)
{
    const int64_t k = diagonalOf(c, 1);
    const Term rows = dimOf(c[0], -2);
    const Term columns = dimOf(c[0], -1);
    const Term row = rows.integer(std::max<int64_t>(-k, 0));
    const Term column = rows.integer(std::max<int64_t>(k, 0));
    const Term places = iota(minimum(rows - row, columns - column)) * (columns + 1) + (row * columns + column);
    return gather(reshape(c[0], {dimsOf(c[0], 0, -2), rows * columns}), places, -1);
}

} // namespace

void addLayoutRules(Rules &rules)
{
    rules.add({"Pad", "PadV2"}, padded);
    rules.add({"MirrorPad"}, mirrorPad);
    rules.add({"SpaceToDepth", "DepthToSpace"}, depthShuffle);
    rules.add({"SpaceToBatch", "SpaceToBatchND"}, spaceToBatch);
    rules.add({"BatchToSpace", "BatchToSpaceND"}, batchToSpace);
    rules.add({"MatrixBandPart"}, bandPart);
    rules.add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}, matrixDiag);
    rules.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}, matrixDiagPart);
    rules.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"},
              [](C c) { return withDiagonal(c[0], dimOf(c[0], -2), dimOf(c[0], -1), c[1], diagonalOf(c, 2)); });
    rules.add({"Diag"}, [](C c) {
        const Term size = sizeOf(c[0]);
        return reshape(where(equal(diagonalNumbers(size, size), 0), flattened(c[0]), 0),
                       {shapeOf(c[0]), shapeOf(c[0])});
    });
    rules.add({"DiagPart"}, [](C c) {
        const Term half = dimsOf(c[0], c[0].rank() / 2);
        return reshape(gather(flattened(c[0]), iota(productOf(half)) * (productOf(half) + 1)), {half});
    });
}

} // namespace switchyard::lowering
