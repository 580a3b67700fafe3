#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

Term plainSlice(C c)
{
    if (c[0].shape().rank() == 0)
        return c[0];
    const Term begin = asInt64(c[1]);
    const Term size = asInt64(c[2]);
    const bool hasNoRest = size.constant() && std::ranges::count(c.ints(2), -1) == 0;
    const Term end = hasNoRest ? begin + size : where(size < 0, size.integer(INT64_MAX), begin + size);
    if (!begin.shape().isFullyKnown())
        return op("Slice", {c[0], begin, end});
    return op("Slice", {c[0], begin, end, begin.ints(math::axisRange(0, begin.shape().dim(0)))});
}

/// StridedSlice and its kin, whose inputs 1 to 3 are the begins, the ends and the strides.
class StridedSlicing {
public:
    StridedSlicing(C c, Term x) : m_call(c), m_x(x)
    {
        int64_t entries = unknownDim;
        for (const int input : {1, 2, 3})
            entries = std::max(entries, c[input].shape().rank() == 1 ? c[input].shape().dim(0) : unknownDim);
        if (entries == unknownDim)
            throw Error("the number of its indices is not known", giveShapes);
        // For an unknown rank, any that is large enough will do if axes after the ellipsis count from the end.
        const int count = static_cast<int>(std::min<int64_t>(entries, 64));
        m_rank = x.shape().hasRank() ? x.rank() : count + 1;
        m_form = stridedSliceForm(c.node(), m_rank, count);
    }

    Term read()
    {
        const auto isWhole = [](const StridedSliceForm::Axis &axis) { return axis.entry < 0; };
        const int64_t gap =
            m_x.shape().hasRank() ? m_rank : std::ranges::find_if(m_form.axes, isWhole) - m_form.axes.begin();
        const auto number = [&](int axis) { return axis < gap ? axis : axis - m_rank; };
        for (int axis = 0; axis < m_rank; ++axis) {
            if (!isWhole(m_form.axes[axis]) && !m_form.axes[axis].shrinks)
                addRange(m_form.axes[axis], number(axis));
        }
        Term x = m_axes.empty() ? m_x
                                : op("Slice", {m_x, joined(m_x, m_begins), joined(m_x, m_ends), m_x.ints(m_axes),
                                               m_isStrided ? joined(m_x, m_steps) : Term()});
        // An axis goes without moving those that are still to go.
        std::vector<int> shrinking;
        for (int axis = 0; axis < m_rank; ++axis) {
            if (m_form.axes[axis].shrinks)
                shrinking.insert(axis < gap ? shrinking.begin() : shrinking.end(), axis);
        }
        for (const int axis : shrinking)
            x = gather(x, entry(1, m_form.axes[axis]), number(axis));
        Dims newAxes;
        const int resultRank = static_cast<int>(m_form.resultAxes.size());
        for (int axis = 0, isPastGap = 0; axis < resultRank; ++axis) {
            isPastGap |= m_form.resultAxes[axis] >= gap;
            if (m_form.resultAxes[axis] < 0)
                newAxes.push_back(isPastGap ? axis - resultRank : axis);
        }
        return unsqueeze(x, newAxes);
    }

private:
    Term entry(int input, const StridedSliceForm::Axis &axis) const
    {
        return elementOf(asInt64(m_call[input]), axis.entry);
    }

    void addRange(const StridedSliceForm::Axis &axis, int number)
    {
        const Term step = entry(3, axis);
        const bool isUnit = step.constant() && step.constant()->toInt() == 1;
        if ((isUnit && axis.fromStart && axis.toEnd) || m_x.shape().dim(number) == 0)
            return;
        const Term rises = step > 0;
        const Term begin = axis.fromStart ? where(rises, step.integer(0), -1) : entry(1, axis);
        Term end = axis.toEnd ? where(rises, step.integer(INT64_MAX), step.integer(INT64_MIN)) : entry(2, axis);
        // Going backwards, ONNX Runtime reads the largest end as "all", and moves a begin before the start onto it.
        if (!axis.toEnd)
            end = where(rises, end, minimum(end, INT32_MAX - 1));
        if (!axis.fromStart)
            end = where(rises, end, where(begin < -dimOf(m_x, number), 0, end));
        m_axes.push_back(number);
        m_begins.emplace_back(begin);
        m_ends.emplace_back(end);
        m_steps.emplace_back(step);
        m_isStrided |= !isUnit;
    }

    C m_call;
    Term m_x;
    int m_rank = 0;
    StridedSliceForm m_form;
    Dims m_axes;
    Pieces m_begins;
    Pieces m_ends;
    Pieces m_steps;
    bool m_isStrided = false;
};

/// Slices a tensor of flat places, to learn where input 4 goes.
Term writeStridedSlice(C c, Term target)
{
    const Term places = StridedSlicing(c, reshape(iota(sizeOf(target)), {shapeOf(target)})).read();
    const Term values = flattened(expand(c[4], {shapeOf(places)}));
    return reshape(scatterRows(flattened(target), flattened(places), values, "none"), {shapeOf(target)});
}

Term gatherBatched(C c)
{
    const Term x = c[0];
    const int64_t givenAxis = c[2] ? c.integer(2) : 0;
    const auto givenBatch = c.node().attributeOr<int64_t>("batch_dims", 0);
    const int batch = static_cast<int>(givenBatch < 0 ? givenBatch + c[1].rank() : givenBatch);
    if (batch == 0)
        return gather(x, c[1], givenAxis);
    const int axis = math::normalizeAxis(givenAxis, x.rank());
    const Term indices = asInt64(c[1]);
    if (axis == batch && x.rank() == batch + 1 && indices.rank() == x.rank())
        return op("GatherElements", {x, indices}, {{"axis", axis}});
    // With the batch and the axis merged, each entry's indices only need an offset.
    const Term batchDims = dimsOf(x, 0, batch);
    const Term length = dimOf(x, axis);
    const Term moved = moveAxis(x, axis, batch);
    const Term rows = reshape(moved, {productOf(batchDims) * length, dimsOf(moved, batch + 1)});
    const Term offsets =
        reshape(iota(productOf(batchDims)) * length, {batchDims, x.ints(Dims(indices.rank() - batch, 1))});
    const int between = axis - batch;
    Dims order = math::joinDims(math::axisRange(0, batch), math::axisRange(indices.rank(), indices.rank() + between));
    order = math::joinDims(order, math::axisRange(batch, indices.rank()));
    order = math::joinDims(order, math::axisRange(indices.rank() + between, indices.rank() + x.rank() - batch - 1));
    return transpose(gather(rows, indices + offsets), order);
}

/// A tensor as rows, and coordinates into its leading axes as the numbers of those rows.
struct Rows {
    Rows(Term tensor, Term coordinates)
    {
        const int64_t depth = coordinates.shape().dim(-1);
        if (depth == unknownDim)
            throw Error("the last dimension of its indices is not known", giveShapes);
        rowDims = dimsOf(tensor, depth);
        all = reshape(tensor, {productOf(dimsOf(tensor, 0, depth)), productOf(rowDims)});
        const auto column = [&](int axis) { return gather(asInt64(coordinates), tensor.integer(axis), -1); };
        numbers = depth == 0 ? expand(tensor.integer(0), {dimsOf(coordinates, 0, -1)}) : column(0);
        for (int axis = 1; axis < depth; ++axis)
            numbers = numbers * dimOf(tensor, axis) + column(axis);
    }

    /// Adds a row of zeros at the end, and makes it that of all coordinates that lie outside the tensor.
    void addSpareRow(Term tensor, Term coordinates)
    {
        const Term wide = asInt64(coordinates);
        const Term isOutside = (wide < 0) | (wide >= dimsOf(tensor, 0, coordinates.shape().dim(-1)));
        numbers = where(reduce("ReduceSum", asInt64(isOutside), {-1}) > 0, dimOf(all, 0), numbers);
        all = withZeroRows(all, all.integer(1));
    }

    Term rowDims;
    Term all;
    Term numbers;
};

Term gatherNd(C c)
{
    if (tensorflow_ops::ignoresBadIndices(c.node()) && c[1].shape().dim(-1) != 0) {
        Rows rows(c[0], c[1]);
        rows.addSpareRow(c[0], c[1]);
        return reshape(gather(rows.all, rows.numbers), {dimsOf(c[1], 0, -1), rows.rowDims});
    }
    if (c[1].shape().dim(-1) != 0)
        return op("GatherND", {c[0], asInt64(c[1])});
    return expand(c[0], {dimsOf(c[1], 0, -1), shapeOf(c[0])});
}

/// Unlike in GatherNd, a vector of indices is a list of places along axis 0.
Term scatterNd(C c, Term target, Term indices, Term updates, std::string_view how)
{
    if (indices.rank() == 1)
        indices = unsqueeze(indices, {1});
    const bool hasDepth = indices.shape().dim(-1) != 0;
    const bool needsSpareRow = hasDepth && tensorflow_ops::ignoresBadIndices(c.node());
    if (how == "none" && hasDepth && !needsSpareRow)
        return op("ScatterND", {target, asInt64(indices), updates});
    Rows rows(target, indices);
    if (needsSpareRow)
        rows.addSpareRow(target, indices);
    const Term numbers = flattened(rows.numbers);
    const Term values = reshape(updates, {dimOf(numbers, 0), dimOf(rows.all, 1)});
    const Term written = scatterRows(rows.all, numbers, values, how);
    return reshape(needsSpareRow ? slice(written, 0, 0, -1) : written, {shapeOf(target)});
}

Term oneHot(C c)
{
    const auto axis = c.attribute<int64_t>("axis");
    const Term indices = unsqueeze(asInt64(c[0]), {axis});
    const Term classes = unsqueeze(iota(c[1]), axis == -1 ? Dims{} : math::axisRange(1, c[0].rank() + 1 - axis));
    return where(equal(indices, classes), c[2], c[3]);
}

Term coordinatesOfTrue(C c)
{
    const Term mask = cast(c[0], DType::Bool);
    if (mask.rank() == 0)
        return expand(mask.integer(0), {asInt64(mask), 0});
    return transpose(op("NonZero", {mask}), {1, 0});
}

Term inplace(C c, Term rows, std::string_view how)
{
    return scatterRows(c[0], floorMod(asInt64(c[1]), dimOf(c[0], 0)), rows, how);
}

/// Where indices repeat, the later row wins; ScatterElements keeps to that order.
Term dynamicStitch(C c)
{
    const int count = c.inputCount() / 2;
    Pieces places;
    Terms parts;
    for (int index = 0; index < count; ++index) {
        places.emplace_back(flattened(c[index]));
        parts.push_back(asRows(c[count + index], c[index]));
    }
    const Term rows = concat(parts, 0);
    const Term indices = joined(rows, places);
    const Term length = reduceAll("ReduceMax", joined(rows, {indices, -1})) + 1;
    const Term sources =
        op("ScatterElements", {expand(length.integer(-1), {length}), indices, iota(dimOf(indices, 0))});
    return gather(withZeroRows(rows, length.integer(1)), sources);
}

Terms dynamicPartition(C c)
{
    Terms parts;
    for (int index = 0; index < c.outputCount(); ++index)
        parts.push_back(gather(asRows(c[0], c[1]), placesOf(equal(flattened(c[1]), index))));
    return parts;
}

Term unravelIndex(C c)
{
    const int64_t rank = c[1].shape().dim(0);
    if (rank == unknownDim)
        throw Error("the number of its dimensions is not known");
    Term rest = c[0];
    Terms coordinates(rank);
    for (int64_t axis = rank - 1; axis >= 0; --axis) {
        coordinates[axis] = floorMod(rest, elementOf(c[1], axis));
        rest = rest / elementOf(c[1], axis);
    }
    return stack(coordinates, 0);
}

Term sparseToDense(C c)
{
    const Term coordinates = c[0].rank() < 2 ? reshape(c[0], {-1, 1}) : c[0];
    return scatterNd(c, expand(c[3], {c[1]}), coordinates, expand(c[2], {dimOf(coordinates, 0)}), "none");
}

Term sparseMatMul(C c)
{
    const bool adjoint = c.attribute<bool>("adjoint_a");
    const Term dense = c.attribute<bool>("adjoint_b") ? transpose(c[3], {1, 0}) : c.atRank(3, 2);
    const auto column = [&](bool second) { return gather(c[0], c[0].integer(second), 1); };
    const Term zeros = expand(dense.like(0), {elementOf(c[2], adjoint), dimOf(dense, 1)});
    return scatterRows(zeros, column(adjoint), gather(dense, column(!adjoint)) * unsqueeze(c[1], {1}), "add");
}

} // namespace

void addIndexRules(Rules &rules)
{
    rules.add({"Slice"}, plainSlice);
    rules.add({"StridedSlice"}, [](C c) { return StridedSlicing(c, c[0]).read(); });
    rules.add({"StridedSliceGrad"}, [](C c) { return writeStridedSlice(c, expand(c[4].like(0), {c[0]})); });
    rules.add({"TensorStridedSliceUpdate"}, [](C c) { return writeStridedSlice(c, c[0]); });
    rules.add({"Gather", "GatherV2"}, gatherBatched);
    rules.add({"GatherNd"}, gatherNd);
    rules.add({"OneHot"}, oneHot);
    rules.add({"Where"}, coordinatesOfTrue);
    rules.add({"DynamicPartition"}, dynamicPartition);
    rules.add({"UnravelIndex"}, unravelIndex);

    rules.add({"ScatterNd"}, [](C c) { return scatterNd(c, expand(c[1].like(0), {c[2]}), c[0], c[1], "add"); });
    rules.add({"TensorScatterUpdate"}, [](C c) { return scatterNd(c, c[0], c[1], c[2], "none"); });
    rules.add({"TensorScatterAdd", "ScatterNdNonAliasingAdd"},
              [](C c) { return scatterNd(c, c[0], c[1], c[2], "add"); });
    rules.add({"TensorScatterSub"}, [](C c) { return scatterNd(c, c[0], c[1], -c[2], "add"); });
    rules.add({"TensorScatterMin"}, [](C c) { return scatterNd(c, c[0], c[1], c[2], "min"); });
    rules.add({"TensorScatterMax"}, [](C c) { return scatterNd(c, c[0], c[1], c[2], "max"); });
    rules.add({"InplaceUpdate"}, [](C c) { return inplace(c, c[2], "none"); });
    rules.add({"InplaceAdd"}, [](C c) { return inplace(c, c[2], "add"); });
    rules.add({"InplaceSub"}, [](C c) { return inplace(c, -c[2], "add"); });
    rules.add({"DynamicStitch", "ParallelDynamicStitch"}, dynamicStitch);
    rules.add({"InvertPermutation"},
              [](C c) { return scatterRows(c[0], c[0], narrowed(iota(dimOf(c[0], 0)), c.outputDType()), "none"); });
    rules.add({"SparseToDense"}, sparseToDense);
    rules.add({"SparseTensorDenseAdd"}, [](C c) { return scatterNd(c, c[3], c.atRank(0, 2), c[1], "add"); });
    rules.add({"SparseTensorDenseMatMul"}, sparseMatMul);
}

} // namespace switchyard::lowering
