#include "core/ops/sizes/value_sizes.h"

#include "core/ops/op.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {

bool hasSymbolicElements(const ValueType &type)
{
    constexpr int64_t maxElements = 16;
    const auto isSmall = [](int64_t dim) { return dim > 0 && dim <= maxElements; };
    return (type.dtype == DType::Int32 || type.dtype == DType::Int64 || type.dtype == DType::Bool)
           && type.shape.hasRank() && type.shape.rank() <= 2 && std::ranges::all_of(type.shape.dims(), isSmall)
           && elementCount(type.shape.dims()) <= maxElements;
}

Sizes elementsOf(const Tensor &integers)
{
    const Dims numbers = integers.toInts();
    return {numbers.begin(), numbers.end()};
}

Tensor tensorOfElements(const ValueType &type, const Dims &numbers)
{
    return math::cast(Tensor::ofInts(DType::Int64, type.shape.dims(), numbers), type.dtype);
}

ValueSizes sizesOf(Value value)
{
    const ValueType &type = value.type();
    const auto &all = value.node->sizes;
    ValueSizes sizes = all && value.index < std::ssize(*all) ? (*all)[value.index] : ValueSizes();
    const Dims &dims = describedShape(type).dims();
    if (sizes.dims.size() != dims.size())
        sizes.dims.assign(dims.size(), Size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] != unknownDim)
            sizes.dims[axis] = dims[axis];
    }
    const size_t count = hasSymbolicElements(type) ? elementCount(type.shape.dims()) : 0;
    if (const Tensor *constant = count > 0 ? constantOf(*value.node) : nullptr)
        sizes.elements = elementsOf(*constant);
    if (sizes.elements.size() != count)
        sizes.elements.assign(count, Size());
    return sizes;
}

std::optional<Dims> numbersOf(const Sizes &sizes)
{
    Dims numbers;
    for (const Size &size : sizes) {
        if (!size.number())
            return std::nullopt;
        numbers.push_back(*size.number());
    }
    return numbers;
}

std::vector<std::string> dimensionTexts(Value value, Symbol::Kind lastShown)
{
    constexpr size_t longestExpression = 80;
    std::vector<std::string> texts;
    if (isHandle(value.type().dtype)) {
        for (const int64_t dim : value.type().shape.dims())
            texts.push_back(dim == unknownDim ? "" : std::to_string(dim));
        return texts;
    }
    for (const Size &dim : sizesOf(value).dims) {
        if (texts.emplace_back(dim.text(lastShown)).size() > longestExpression && !dim.symbol())
            texts.back().clear();
    }
    return texts;
}

std::string shapeTextOf(Value value)
{
    if (!value.node->sizes || !value.type().shape.hasRank())
        return toString(value.type().shape);
    std::string text;
    for (const std::string &dim : dimensionTexts(value))
        text += (text.empty() ? "" : ",") + (dim.empty() ? "?" : printable(dim));
    return "[" + text + "]";
}

std::string typeTextOf(Value value)
{
    const ValueType &type = value.type();
    return type.shape.rank() > 0 ? dtypeName(type.dtype) + shapeTextOf(value) : typeText(type.dtype, type.shape);
}

} // namespace switchyard
