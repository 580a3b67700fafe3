#include "core/dialects/tensorflow/ops/ragged_variants.h"

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/ops/values/footprint.h"
#include "core/support/ranges.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

struct VariantVector final : Container {
    Tensors items;

    std::string summary() const override { return "vector of " + std::to_string(items.size()); }
    void measure(Footprint &footprint) const override { footprint.add(items); }
};

struct RaggedVariant final : Container {
    /// Int64, for each ragged axis.
    Tensors splits;
    Tensor values;

    int64_t rowCount() const { return splits.empty() ? values.dim(0) : splits[0].size() - 1; }

    std::string summary() const override { return "ragged tensor"; }
    void measure(Footprint &footprint) const override
    {
        footprint.add(splits);
        footprint.add(values);
    }
};

Tensor holdingRagged(RaggedVariant ragged)
{
    ragged.noteContent(ragged.values);
    return Tensor::holding(DType::Variant, std::make_shared<RaggedVariant>(std::move(ragged)));
}

RaggedVariant raggedRow(const RaggedVariant &whole, int64_t index)
{
    RaggedVariant row;
    int64_t begin = index;
    int64_t end = index + 1;
    for (const Tensor &splits : whole.splits) {
        const Tensor own = math::sliceAxis(splits, 0, begin, end - begin + 1);
        begin = own.values<int64_t>().front();
        end = own.values<int64_t>().back();
        if (&splits != whole.splits.data())
            row.splits.push_back(math::apply(math::Binary::Subtract, own, Tensor::scalar(begin)));
    }
    row.values =
        whole.splits.empty() ? math::rowOf(whole.values, index) : math::sliceAxis(whole.values, 0, begin, end - begin);
    return row;
}

Tensor encodeRagged(KernelCall &call)
{
    RaggedVariant whole;
    whole.values = call.input(call.inputCount() - 1);
    if (call.inputCount() > 1) {
        for (const Dims &splits : tensorflow_ops::splitsOf(call, call.inputCount() - 1))
            whole.splits.push_back(intVector(DType::Int64, splits));
    }
    if (!call.attribute<bool>("batched_input"))
        return holdingRagged(whole);
    AllocationLimit::check(whole.rowCount(), sizeof(RaggedVariant));
    Tensors rows(whole.rowCount());
    for (int64_t index = 0; index < std::ssize(rows); ++index)
        rows[index] = holdingRagged(raggedRow(whole, index));
    return vectorOfVariants(std::move(rows));
}

Shape inferEncodedRagged(InferCall &call)
{
    if (!call.attribute<bool>("batched_input"))
        return Shape::scalar();
    const int64_t length = call.shape(0).dim(0);
    return Dims{call.inputCount() > 1 && length > 0 ? length - 1 : length};
}

const RaggedVariant &raggedIn(const Tensor &variant, int raggedRank, DType dtype)
{
    const auto *ragged = variant.handleAs<RaggedVariant>();
    if (!ragged || std::ssize(ragged->splits) != raggedRank || ragged->values.dtype() != dtype)
        math::fail("A variant must hold a tensor of {} values with {} ragged axes.", dtype, raggedRank);
    return *ragged;
}

/// The result has one more ragged axis than its rows, unless it is to have none.
RaggedVariant stackedRagged(const Tensors &rows, int raggedRank, DType dtype)
{
    std::vector<Dims> splits(raggedRank, Dims{0});
    Tensors values;
    for (const Tensor &variant : rows) {
        const RaggedVariant &row = raggedIn(variant, std::max(raggedRank - 1, 0), dtype);
        if (raggedRank > 0)
            splits[0].push_back(splits[0].back() + row.rowCount());
        for (int axis = 1; axis < raggedRank; ++axis) {
            const int64_t start = splits[axis].back();
            for (const int64_t end : row.splits[axis - 1].values<int64_t>().subspan(1))
                splits[axis].push_back(start + end);
        }
        values.push_back(row.values);
    }
    RaggedVariant whole;
    whole.splits = transformed(splits, [](const Dims &own) { return intVector(DType::Int64, own); });
    whole.values = rows.empty()     ? Tensor::zeros(dtype, {0})
                   : raggedRank > 0 ? math::concat(values, 0)
                                    : math::stack(values);
    return whole;
}

void decodeRagged(KernelCall &call)
{
    const int raggedRank = call.outputCount() - 1;
    const auto dtype = call.attribute<DType>("Tvalues");
    const Tensors *rows = variantsIn(call.input(0));
    const RaggedVariant whole =
        rows ? stackedRagged(*rows, raggedRank, dtype) : raggedIn(call.input(0), raggedRank, dtype);
    for (int axis = 0; axis < raggedRank; ++axis)
        call.setOutput(axis, math::cast(whole.splits[axis], call.attribute<DType>("Tsplits")));
    call.setOutput(raggedRank, whole.values);
}

void inferDecodedRagged(InferCall &call)
{
    for (int axis = 0; axis < call.outputCount() - 1; ++axis)
        call.setShape(axis, Shape::ofRank(1));
}

} // namespace

Tensor vectorOfVariants(Tensors items)
{
    const auto vector = std::make_shared<VariantVector>();
    for (const Tensor &item : items) {
        if (!item || variantsIn(item))
            math::failUnable("Only variants that are scalars, and have all been written, can be stacked.");
        vector->noteContent(item);
    }
    vector->items = std::move(items);
    return Tensor::holding(DType::Variant, vector);
}

const Tensors *variantsIn(const Tensor &tensor)
{
    const auto *vector = tensor.handleAs<VariantVector>();
    if (vector && tensor.rank() > 0)
        math::failUnable("A vector of variants cannot be reshaped.");
    return vector ? &vector->items : nullptr;
}

Dims dimsInTensorFlow(const Tensor &tensor)
{
    const Tensors *items = tensor.dtype() == DType::Variant ? variantsIn(tensor) : nullptr;
    return items ? Dims{std::ssize(*items)} : tensor.dims();
}

void addRaggedVariantOps(OpRegistry &ops)
{
    const tensorflow_ops::Family family(ops, Category::Data);
    family.add({"RaggedTensorToVariant"}, inferEncodedRagged, encodeRagged);
    family.add({"RaggedTensorFromVariant"}, inferDecodedRagged, decodeRagged);
}

} // namespace switchyard
