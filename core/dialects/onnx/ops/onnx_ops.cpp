#include "core/dialects/onnx/ops/onnx_ops.h"

#include "core/dialects/onnx/ops/element_type.h"

namespace switchyard::onnx_ops {

void Family::add(std::initializer_list<std::string_view> names, int firstOpset, DType gives,
                 const Callback<InferCall> &infer, const Callback<KernelCall> &evaluate,
                 std::optional<InputRange> copiesFrom) const
{
    const auto inferWithDTypes = [gives, rule = infer.function](InferCall &call) {
        for (int index = 0; index < call.outputCount(); ++index)
            call.output(index).dtype = gives == likeInput && call.hasInput(0) ? call.dtype(0) : gives;
        rule(call);
    };
    for (const std::string_view name : names)
        m_ops.add({.id = onnxOp(name, firstOpset),
                   .category = m_category,
                   .copiesFrom = copiesFrom,
                   .infer = inferWithDTypes,
                   .evaluate = evaluate.function});
}

int64_t intOr(const Node &node, std::string_view name, int64_t fallback)
{
    return node.attributeOr(name, fallback);
}

float floatOr(const Node &node, std::string_view name, float fallback)
{
    return node.attributeOr(name, fallback);
}

std::string textOr(const Node &node, std::string_view name, std::string_view fallback)
{
    return node.attributeOr(name, std::string(fallback));
}

Dims intsOr(const Node &node, std::string_view name, const Dims &fallback)
{
    return node.findAttribute(name) ? toDims(node.attribute<Ints>(name)) : fallback;
}

Dims settingsOf(const Node &node, std::string_view name, size_t count, int64_t fallback)
{
    const Dims settings = intsOr(node, name, Dims(count, fallback));
    if (settings.size() != count)
        fail("The attribute '{}' needs {} entries, not {}.", name, count, settings.size());
    return settings;
}

DType dtypeOr(const Node &node, std::string_view name, DType fallback)
{
    if (!node.findAttribute(name))
        return fallback;
    const auto number = node.attribute<int64_t>(name);
    if (dtypeOfOnnxElementType(number) == DType::Unknown)
        failUnable("ONNX's element type {} is not supported.", number);
    return dtypeOfOnnxElementType(number);
}

DType inferredDType(const Node &node, std::string_view name, DType fallback)
{
    return node.findAttribute(name) ? dtypeOfOnnxElementType(node.attribute<int64_t>(name)) : fallback;
}

Dims intsArgument(const KernelCall &call, int index, std::string_view name)
{
    return call.hasInput(index) ? call.input(index).toInts() : intsOr(call.node(), name, {});
}

std::optional<Dims> intsArgument(const InferCall &call, int index, std::string_view name)
{
    return call.hasInput(index) ? knownInts(call, index) : intsOr(call.node(), name, {});
}

Tensor optionalInput(const KernelCall &call, int index)
{
    return call.hasInput(index) ? call.input(index) : Tensor();
}

Tensor roundedInto(const Tensor &steps, const Tensor &zeroPoint, DType dtype)
{
    const auto floats = [](const Tensor &tensor) { return cast(tensor, DType::Float32); };
    const Tensor shifted = apply(Unary::Round, steps) + floats(zeroPoint);
    return cast(clamp(shifted, floats(lowestOf(dtype)), floats(highestOf(dtype))), dtype);
}

Tensor quantize(const Tensor &x, const Tensor &scale, const Tensor &zeroPoint, DType dtype)
{
    const Tensor steps = cast(x, DType::Float32) / cast(scale, DType::Float32);
    if (isNarrow(dtype) && isFloat(dtype))
        return castToNarrowFloat(steps + cast(zeroPoint, DType::Float32), dtype, Overflow::Saturate);
    return roundedInto(steps, zeroPoint, dtype);
}

Tensor lessZeroPoint(const Tensor &x, const Tensor &zeroPoint)
{
    const Tensor wide = cast(x, isFloat(x.dtype()) ? DType::Float32 : DType::Int32);
    return zeroPoint ? (wide - cast(zeroPoint, wide.dtype())).reshaped(x.dims()) : wide;
}

} // namespace switchyard::onnx_ops
