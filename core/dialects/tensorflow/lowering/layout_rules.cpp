#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

/// Column 0 or 1 of a matrix of paddings or crops.
Term marginsOf(Term pairs, int side)
{
    return gather(asInt64(pairs), pairs.integer(side), 1);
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

/// Some neighbouring diagonals of a matrix, packed as rows from the highest down.
class Band {
public:
    /// With no such input, it is the main diagonal.
    Band(C c, int input) : m_align(c.node().attributeOr<std::string>("align", "LEFT_LEFT"))
    {
        const Term ends = c[input] ? asVector(asInt64(c[input])) : c[0].ints({0});
        lowest = elementOf(ends, 0);
        highest = ends.shape().dim(0) == 1 ? lowest : elementOf(ends, -1);
        m_count = highest.isSameAs(lowest) ? ends.integer(1) : highest - lowest + 1;
        if (m_count.constant() && m_count.constant()->toInt() < 1)
            throw Error("its diagonals are out of order");
    }

    /// `matrices` broadcasts to the result.
    Term written(Term matrices, Term rows, Term columns, Term packed) const
    {
        const Term diagonal = diagonalNumbers(rows, columns);
        const Term isInside = (diagonal >= lowest) & (diagonal <= highest);
        const Term width = dimOf(packed, -1);
        const Term along = minimum(iota(columns), unsqueeze(iota(rows), {1})) + indent(diagonal, rows, columns, width);
        const Term places = where(isInside, (highest - diagonal) * width + along, 0);
        const Term batch = slice(shapeOf(packed), 0, 0, -1 - asInt64(m_count > 1));
        Term items = isSingle() ? packed : reshape(packed, {batch, m_count * width});
        // Places outside the band read item 0, which an empty diagonal lacks.
        if (items.shape().dim(-1) < 1 && items.dtype() != DType::String)
            items = concat({items, expand(items.like(0), {dimsOf(items, 0, -1), 1})}, -1);
        return where(isInside, gather(items, places, -1), matrices);
    }

    Term read(Term matrices, Term padding) const
    {
        const Term rows = dimOf(matrices, -2);
        const Term columns = dimOf(matrices, -1);
        const Term width = lengthOf(minimum(maximum(lowest, 0), highest), rows, columns);
        const Term diagonal = isSingle() ? highest : highest - unsqueeze(iota(m_count), {1});
        const Term along = iota(width) - indent(diagonal, rows, columns, width);
        const Term places = (along - minimum(diagonal, 0)) * (columns + 1) + diagonal;
        if (isSingle())
            return gather(withLastAxesMerged(matrices), places, -1);
        const Term isInside = (along >= 0) & (along < lengthOf(diagonal, rows, columns));
        const Term packed =
            where(isInside, gather(withLastAxesMerged(matrices), where(isInside, places, 0), -1), padding);
        if (m_count.constant())
            return packed;
        // A single diagonal has no axis of its own, so only the run knows the rank.
        return reshape(packed, {dimsOf(matrices, 0, -2), slice(asVector(m_count), 0, 0, asInt64(m_count > 1)), width});
    }

    Term lowest;
    Term highest;

private:
    bool isSingle() const { return m_count.isSameAs(m_count.integer(1)); }

    static Term withLastAxesMerged(Term x) { return reshape(x, {dimsOf(x, 0, -2), dimOf(x, -2) * dimOf(x, -1)}); }

    static Term lengthOf(Term diagonal, Term rows, Term columns)
    {
        return minimum(rows + minimum(diagonal, 0), columns - maximum(diagonal, 0));
    }

    /// The padding before a diagonal, in its packed row.
    Term indent(Term diagonal, Term rows, Term columns, Term width) const
    {
        const Term spare = width - lengthOf(diagonal, rows, columns);
        return where(diagonal > 0, m_align.starts_with("RIGHT") ? spare : rows.integer(0),
                     m_align.ends_with("RIGHT") ? spare : rows.integer(0));
    }

    std::string m_align;
    Term m_count;
};

/// A size of -1 is the least that holds the band, and with two of them the matrix is square.
Term matrixDiag(C c)
{
    const Band band(c, 1);
    const Term length = dimOf(c[0], -1);
    Term rows = length + maximum(-band.highest, 0);
    Term columns = length + maximum(band.lowest, 0);
    if (c[2]) {
        const Term isSquare = (c[2] < 0) & (c[3] < 0);
        const Term side = maximum(rows, columns);
        rows = where(isSquare, side, maximum(rows, asInt64(c[2])));
        columns = where(isSquare, side, maximum(columns, asInt64(c[3])));
    }
    return band.written(c[4] ? c[4] : c[0].like(0), rows, columns, c[0]);
}

} // namespace

void addLayoutRules(Rules &rules)
{
    rules.add({"Pad", "PadV2"}, [](C c) {
        return pad(c[0], {marginsOf(c[1], 0)}, {marginsOf(c[1], 1)}, c[2] ? asScalar(c[2]) : Term());
    });
    rules.add({"MirrorPad"}, mirrorPad);
    rules.add({"SpaceToDepth", "DepthToSpace"}, [](C c) {
        return c.inOwnFormat(op(c.opName(), {c.image(0, 4)}, {{"blocksize", c.attribute<int64_t>("block_size")}}));
    });
    rules.add({"SpaceToBatch", "SpaceToBatchND"}, spaceToBatch);
    rules.add({"BatchToSpace", "BatchToSpaceND"}, batchToSpace);
    rules.add({"MatrixBandPart"}, bandPart);
    rules.add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}, matrixDiag);
    rules.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"},
              [](C c) { return Band(c, 1).read(c[0], c[2]); });
    rules.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"},
              [](C c) { return Band(c, 2).written(c[0], dimOf(c[0], -2), dimOf(c[0], -1), c[1]); });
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
