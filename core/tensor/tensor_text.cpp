#include "core/tensor/tensor_text.h"

#include "core/support/text.h"
#include "core/tensor/complex.h"

#include <fmt/format.h>

#include <cmath>

namespace switchyard {
namespace {

template <class T>
std::string complexText(std::complex<T> value)
{
    return fmt::format("{}{:+}j", value.real(), value.imag());
}

} // namespace

std::string elementText(const Tensor &tensor, int64_t index)
{
    if (isFloat(tensor.dtype()) && std::isnan(tensor.toDouble(index)))
        return "nan"; // Its sign means nothing.
    switch (tensor.dtype()) {
    case DType::Bool:
        return tensor.values<bool>()[index] ? "true" : "false";
    case DType::String:
        return '"' + printable(tensor.values<std::string>()[index]) + '"';
    case DType::Float32:
        return fmt::format("{}", tensor.values<float>()[index]);
    case DType::Float16:
    case DType::BFloat16:
        return fmt::format("{:.5g}", tensor.toDouble(index));
    case DType::Int64:
        return std::to_string(tensor.values<int64_t>()[index]);
    case DType::UInt64:
        return std::to_string(tensor.values<uint64_t>()[index]);
    case DType::Complex64:
        return complexText(tensor.values<std::complex<float>>()[index]);
    case DType::Complex128:
        return complexText(tensor.values<std::complex<double>>()[index]);
    default:
        if (isNarrow(tensor.dtype()))
            return fmt::format("{}", static_cast<float>(tensor.toDouble(index)));
        if (isFloat(tensor.dtype()) || isInteger(tensor.dtype()))
            return fmt::format("{}", tensor.toDouble(index));
        return tensor.handle() ? tensor.handle()->summary() : "?";
    }
}

std::string typeText(DType dtype, const Shape &shape)
{
    return dtypeName(dtype) + (shape.rank() == 0 ? "" : toString(shape));
}

std::string summarize(const Tensor &tensor, int64_t maxElements)
{
    if (!tensor)
        return "none";
    if (tensor.size() > maxElements || (tensor.size() == 0 && tensor.rank() > 1))
        return typeText(tensor.dtype(), tensor.dims());
    std::string text(tensor.rank(), '[');
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (index > 0) {
            size_t endedAxes = 0;
            for (int64_t rest = index, axis = tensor.rank() - 1; rest % tensor.dims()[axis] == 0; ++endedAxes)
                rest /= tensor.dims()[axis--];
            text += std::string(endedAxes, ']') + ", " + std::string(endedAxes, '[');
        }
        text += elementText(tensor, index);
    }
    return text + std::string(tensor.rank(), ']');
}

} // namespace switchyard
