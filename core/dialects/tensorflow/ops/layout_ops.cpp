#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/tensor/indexing.h"
#include "core/tensor/matrix.h"
#include "core/tensor/rearrange.h"

namespace switchyard::tensorflow_ops {
namespace {

/// A matrix of paddings or crops, with a row for each of some axes.
struct Margins {
    /// The rows belong to the axes from `firstAxis` on; the rest get none.
    Margins(const Tensor &pairs, int rank, int firstAxis = 0) : before(rank, 0), after(rank, 0)
    {
        if (pairs.rank() != 2 || pairs.dim(1) != 2 || pairs.dim(0) > rank - firstAxis
            || (firstAxis == 0 && pairs.dim(0) != rank))
            fail("Margins of shape {} do not suit a tensor of rank {}.", pairs.dims(), rank);
        const Dims counts = pairs.toInts();
        for (size_t i = 0; i < counts.size(); ++i) {
            if (counts[i] < 0)
                fail("A margin cannot be negative, but one is {}.", counts[i]);
            (i % 2 == 0 ? before : after)[firstAxis + i / 2] = counts[i];
        }
    }

    Margins negated() const
    {
        Margins result = *this;
        for (Dims *side : {&result.before, &result.after})
            std::ranges::transform(*side, side->begin(), std::negate());
        return result;
    }

    Dims before;
    Dims after;
};

void inferPad(InferCall &call)
{
    const auto counts = call.partialInts(1);
    if (!counts)
        return inferSameRank(call);
    Dims dims = dimsAtRank(call, 0, static_cast<int>(counts->size() / 2));
    for (size_t axis = 0; axis < dims.size(); ++axis)
        dims[axis] = addDims(dims[axis], addDims((*counts)[2 * axis].value_or(unknownDim),
                                                 (*counts)[2 * axis + 1].value_or(unknownDim)));
    call.setShape(0, std::move(dims));
}

Tensor evaluatePad(KernelCall &call)
{
    const Margins margins(call.input(1), call.input(0).rank());
    return pad(call.input(0), margins.before, margins.after, PadMode::Constant,
               call.hasInput(2) ? call.input(2) : Tensor());
}

Tensor evaluateMirrorPad(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Margins margins(call.input(1), x.rank());
    const bool reflects = call.attribute<std::string>("mode") == "REFLECT";
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (const int64_t widest = std::max(margins.before[axis], margins.after[axis]);
            widest > x.dim(axis) - (reflects ? 1 : 0))
            fail("Axis {} of the shape {} is too short to mirror {} elements.", axis, x.dims(), widest);
    }
    return pad(x, margins.before, margins.after, reflects ? PadMode::Reflect : PadMode::Symmetric);
}

Shuffle depthShuffle(const Node &node, const Dims &dims)
{
    const auto block = node.attribute<int64_t>("block_size");
    return node.op.name() == "SpaceToDepth" ? spaceToDepth(dims, block, hasChannelsFirst(node))
                                            : depthToSpace(dims, block, hasChannelsFirst(node));
}

/// The ND forms take the blocks as input 1; the older ones have one size for two axes. The margins come last.
Dims blocksOf(const Node &node, const Tensor &secondArgument)
{
    return node.op.name().ends_with("ND") ? secondArgument.toInts() : Dims(2, node.attribute<int64_t>("block_size"));
}

Margins blockMargins(const Tensor &pairs, const Dims &blocks, int rank)
{
    sameDims(pairs.dims(), {std::ssize(blocks), 2});
    return {pairs, rank, 1};
}

template <bool toBatch>
void inferBatchShuffle(InferCall &call)
{
    inferSameRank(call);
    const Tensor *pairs = call.constant(call.inputCount() - 1);
    if (!haveRanks(call, 1) || (call.inputCount() == 3 && !call.constant(1)))
        return;
    const Dims blocks = blocksOf(call.node(), call.constant(1) ? *call.constant(1) : Tensor());
    Dims dims = call.shape(0).dims();
    for (int axis = 1; !pairs && axis <= rankOf(blocks); ++axis)
        dims = withDim(dims, axis, unknownDim);
    const Margins margins =
        blockMargins(pairs ? *pairs : Tensor::zeros(DType::Int32, {std::ssize(blocks), 2}), blocks, rankOf(dims));
    const Margins crops = margins.negated();
    call.setShape(0, toBatch ? spaceToBatch(paddedDims(dims, margins.before, margins.after), blocks).result
                             : paddedDims(batchToSpace(dims, blocks).result, crops.before, crops.after));
}

template <bool toBatch>
Tensor evaluateBatchShuffle(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims blocks = blocksOf(call.node(), call.input(1));
    const Margins margins = blockMargins(call.input(call.inputCount() - 1), blocks, x.rank());
    if (toBatch) {
        const Tensor padded = pad(x, margins.before, margins.after);
        return shuffle(padded, spaceToBatch(padded.dims(), blocks));
    }
    const Margins crops = margins.negated();
    return pad(shuffle(x, batchToSpace(x.dims(), blocks)), crops.before, crops.after);
}

/// Some neighbouring diagonals of a matrix, packed as rows from the highest down.
struct Band {
    /// With no `k`, it is the main diagonal.
    explicit Band(const Tensor *k)
    {
        const Dims ends = k ? k->toInts() : Dims{0};
        if (ends.empty() || ends.size() > 2 || ends.front() > ends.back())
            fail("k must be one diagonal, or the lowest and the highest.");
        lowest = ends.front();
        highest = ends.back();
    }

    int64_t count() const { return highest - lowest + 1; }

    static int64_t lengthOf(int64_t diagonal, int64_t rows, int64_t columns)
    {
        return std::min(rows + std::min<int64_t>(diagonal, 0), columns - std::max<int64_t>(diagonal, 0));
    }

    Dims packedDims(const Dims &matrices) const
    {
        Dims dims = subDims(matrices, 0, rankOf(matrices) - 2);
        const int64_t rows = matrices[dims.size()];
        const int64_t columns = matrices.back();
        const bool known = rows != unknownDim && columns != unknownDim;
        if (known
            && ((lowest != 0 && (lowest <= -rows || lowest >= columns))
                || (highest != 0 && (highest <= -rows || highest >= columns))))
            fail("The diagonals {} to {} do not lie within a matrix of {} by {}.", lowest, highest, rows, columns);
        if (count() > 1)
            dims.push_back(count());
        return joinDims(dims, {known ? lengthOf(std::clamp<int64_t>(0, lowest, highest), rows, columns) : unknownDim});
    }

    /// For each packed element, its flat place among the matrices, or -1 if it is padding.
    Dims places(const Node &node, const Dims &matrices) const
    {
        const auto align = node.attributeOr<std::string>("align", "LEFT_LEFT");
        const Dims packed = packedDims(matrices);
        const int64_t rows = matrices[matrices.size() - 2];
        const int64_t columns = matrices.back();
        AllocationLimit::check(elementCount(packed), sizeof(int64_t));
        Dims result(elementCount(packed));
        for (int64_t i = 0; i < std::ssize(result); ++i) {
            const int64_t line = i / packed.back();
            const int64_t diagonal = highest - line % count();
            const int64_t length = lengthOf(diagonal, rows, columns);
            const bool right = diagonal > 0 ? align.starts_with("RIGHT") : align.ends_with("RIGHT");
            const int64_t along = i % packed.back() - (right ? packed.back() - length : 0);
            const int64_t row = along + std::max<int64_t>(-diagonal, 0);
            result[i] = along < 0 || along >= length ? -1 : (line / count() * rows + row) * columns + row + diagonal;
        }
        return result;
    }

    int64_t lowest = 0;
    int64_t highest = 0;
};

const Tensor *optionalInput(const KernelCall &call, int index)
{
    return call.hasInput(index) ? &call.input(index) : nullptr;
}

Tensor withBand(const Node &node, const Tensor &matrices, const Band &band, const Tensor &packed)
{
    sameDims(packed.dims(), band.packedDims(matrices.dims()));
    return scatterRows(matrices, band.places(node, matrices.dims()), 1, packed, {});
}

/// A size of -1 is the least that holds the band, and with two of them the matrix is square.
Dims matricesAround(const Dims &packed, const Band &band, int64_t rows, int64_t columns)
{
    const Dims batch = subDims(packed, 0, rankOf(packed) - (band.count() > 1 ? 2 : 1));
    const int64_t minRows = addDims(packed.back(), std::max<int64_t>(-band.highest, 0));
    const int64_t minColumns = addDims(packed.back(), std::max<int64_t>(band.lowest, 0));
    if (rows < 0 && columns < 0)
        return joinDims(batch, Dims(2, std::max(minRows, minColumns)));
    return joinDims(batch, {rows < 0 ? minRows : rows, columns < 0 ? minColumns : columns});
}

void inferMatrixDiag(InferCall &call)
{
    const bool plain = call.inputCount() == 1;
    if (!haveRanks(call, 1) || (!plain && !call.constant(1)))
        return;
    const std::optional<int64_t> rows = plain ? -1 : knownInt(call, 2);
    const std::optional<int64_t> columns = plain ? -1 : knownInt(call, 3);
    const Dims dims =
        matricesAround(call.shape(0).dims(), Band(call.constant(1)), rows.value_or(-1), columns.value_or(-1));
    call.setShape(0, rows && columns ? dims : withDim(withDim(dims, -1, unknownDim), -2, unknownDim));
}

Tensor evaluateMatrixDiag(KernelCall &call)
{
    const Tensor &packed = call.input(0);
    const bool plain = call.inputCount() == 1;
    const Band band(optionalInput(call, 1));
    const Dims dims =
        matricesAround(packed.dims(), band, plain ? -1 : call.input(2).toInt(), plain ? -1 : call.input(3).toInt());
    const Tensor background = plain ? Tensor::zeros(packed.dtype(), dims) : fill(dims, call.input(4));
    // An empty diagonal lies just outside its matrix.
    return packed.dims().back() == 0 ? background : withBand(call.node(), background, band, packed);
}

void inferMatrixDiagPart(InferCall &call)
{
    if (haveRanks(call, 1) && (call.inputCount() == 1 || call.constant(1)))
        call.setShape(0, Band(call.constant(1)).packedDims(call.shape(0).dims()));
}

Tensor evaluateMatrixDiagPart(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Band band(optionalInput(call, 1));
    const Dims places = band.places(call.node(), x.dims());
    // A place of -1 reads the padding, which is put at the end.
    const Tensor padded =
        pad(x.reshaped({x.size()}), {0}, {1}, PadMode::Constant, call.hasInput(2) ? call.input(2) : Tensor());
    return gather(padded, Tensor::ofInts(DType::Int64, band.packedDims(x.dims()), places), 0, 0, Negative::FromEnd);
}

/// The places of the diagonal in a square matrix, flat.
Dims diagonalPlaces(int64_t size)
{
    return (iota(size) * Tensor::scalar(size + 1)).toInts();
}

Dims diagPartDims(const Dims &dims)
{
    const int half = rankOf(dims) / 2;
    return sameDims(subDims(dims, 0, half), dimsFrom(dims, half));
}

Tensor evaluateBandPart(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const int64_t below = call.input(1).toInt();
    const int64_t above = call.input(2).toInt();
    if (below > x.dim(-2) || above > x.dim(-1))
        fail("A band of {} below and {} above does not fit matrices of shape {}.", below, above, x.dims());
    return keepDiagonals(x, below < 0 ? INT64_MIN : -below, above < 0 ? INT64_MAX : above);
}

void addDiagonals(const Family &family)
{
    family.add({"MatrixBandPart"}, inferSameShape, evaluateBandPart);
    family.add({"MatrixDiag", "MatrixDiagV2", "MatrixDiagV3"}, inferMatrixDiag, evaluateMatrixDiag);
    family.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"}, inferMatrixDiagPart, evaluateMatrixDiagPart);
    family.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"}, inferSameShape, [](KernelCall &call) {
        return withBand(call.node(), call.input(0), Band(optionalInput(call, 2)), call.input(1));
    });
    family.add({"Diag"}, inferFromDims([](const Dims &dims) { return joinDims(dims, dims); }), [](KernelCall &call) {
        const Tensor &x = call.input(0);
        return scatterRows(Tensor::zeros(x.dtype(), joinDims(x.dims(), x.dims())), diagonalPlaces(x.size()), 1, x, {});
    });
    family.add({"DiagPart"}, inferFromDims(diagPartDims), [](KernelCall &call) {
        const Dims dims = diagPartDims(call.input(0).dims());
        return gatherRows(call.input(0), diagonalPlaces(elementCount(dims)), 1, dims);
    });
}

} // namespace

void addLayoutOps(OpRegistry &ops)
{
    const Family family(ops, Category::Shape);
    const Family copiers = family.copying(firstInput);
    family.add({"Pad", "PadV2"}, inferPad, evaluatePad);
    copiers.add({"MirrorPad"}, inferPad, evaluateMirrorPad);
    copiers.add(
        {"SpaceToDepth", "DepthToSpace"},
        [](InferCall &call) { return depthShuffle(call.node(), dimsAtRank(call, 0, 4)).result; },
        [](KernelCall &call) { return shuffle(call.input(0), depthShuffle(call.node(), call.input(0).dims())); });
    family.add({"SpaceToBatch", "SpaceToBatchND"}, inferBatchShuffle<true>, evaluateBatchShuffle<true>);
    copiers.add({"BatchToSpace", "BatchToSpaceND"}, inferBatchShuffle<false>, evaluateBatchShuffle<false>);
    addDiagonals({ops, Category::Index});
}

} // namespace switchyard::tensorflow_ops
