#include "core/ops/infer_call.h"

namespace switchyard {

const ValueType &InferCall::type(int index) const
{
    if (!hasInput(index))
        throw Error("Input " + std::to_string(index) + " is missing.");
    return m_node.inputs[index].type();
}

const Tensor *InferCall::constant(int index) const
{
    return hasInput(index) && m_inputs[index] ? m_inputs[index]->constant() : nullptr;
}

std::optional<std::vector<std::optional<int64_t>>> InferCall::partialInts(int index) const
{
    constexpr int64_t maxElements = 1024;
    const Shape &own = shape(index);
    if (!own.isFullyKnown() || elementCount(own.dims()) > maxElements)
        return std::nullopt;
    std::vector<std::optional<int64_t>> ints(elementCount(own.dims()));
    const KnownValue *known = m_inputs[index];
    if (!known || !known->elements || known->elements.size() != std::ssize(ints))
        return ints;
    const Dims elements = known->elements.toInts();
    for (size_t i = 0; i < ints.size(); ++i) {
        if (!known->mask || known->mask.values<bool>()[i])
            ints[i] = elements[i];
    }
    return ints;
}

Shape InferCall::shapeFromValue(int index) const
{
    const auto ints = shape(index).rank() == 1 ? partialInts(index) : std::nullopt;
    if (!ints)
        return {};
    Dims dims;
    for (const std::optional<int64_t> &element : *ints)
        dims.push_back(element.value_or(unknownDim));
    return dims;
}

void InferCall::setValue(int index, Tensor value)
{
    if (index >= outputCount())
        return;
    setShape(index, value.dims());
    m_outputs[index] = {.elements = std::move(value)};
}

void InferCall::setValueToDims(int index, const Dims &dims)
{
    if (index >= outputCount())
        return;
    const DType dtype = output(index).dtype;
    std::vector<bool> known;
    for (const int64_t dim : dims)
        known.push_back(dim >= 0 && (dtype == DType::Int64 || dim <= INT32_MAX));
    setValue(index, Tensor::ofInts(dtype, {std::ssize(dims)}, dims));
    if (std::find(known.begin(), known.end(), false) != known.end())
        m_outputs[index].mask = Tensor::of<bool>({std::ssize(dims)}, known);
}

} // namespace switchyard
