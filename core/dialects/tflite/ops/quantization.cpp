#include "core/dialects/tflite/ops/quantization.h"

namespace switchyard::tflite {

void Quantization::write(Attributes &attributes, const std::string &prefix) const
{
    if (!scale)
        return;
    const bool isPerAxis = scale.rank() > 0;
    attributes.set(prefix + "scale", isPerAxis ? Attribute(scale) : scale.values<float>()[0]);
    if (std::ranges::count(zeroPoint.values<int64_t>(), 0) < zeroPoint.size())
        attributes.set(prefix + "zero_point", isPerAxis ? Attribute(zeroPoint) : zeroPoint.toInt());
    if (isPerAxis)
        attributes.set(prefix + "axis", axis);
}

Quantization Quantization::read(const Attributes &attributes, const std::string &prefix)
{
    const auto tensorOf = [&](const char *name) {
        const Attribute *found = attributes.find(prefix + name);
        if (const auto *number = std::get_if<float>(found))
            return Tensor::scalar(*number);
        if (const auto *number = std::get_if<int64_t>(found))
            return Tensor::scalar(*number);
        const auto *tensor = std::get_if<Tensor>(found);
        return tensor ? *tensor : Tensor();
    };
    const Tensor scale = tensorOf("scale");
    if (!scale)
        return {};
    const Tensor zeroPoint = tensorOf("zero_point");
    const Tensor axis = tensorOf("axis");
    return {scale, zeroPoint ? zeroPoint : Tensor::zeros(DType::Int64, scale.dims()), axis ? axis.toInt() : 0};
}

} // namespace switchyard::tflite
