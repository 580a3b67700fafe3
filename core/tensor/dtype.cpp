#include "core/tensor/dtype.h"

#include <Eigen/Core>

#include <array>

namespace switchyard {
namespace {

constexpr std::array<std::string_view, 24> names = {
    "?",         "float32", "float64",    "int32",   "uint8",    "int16",   "int8",     "string",
    "complex64", "int64",   "bool",       "qint8",   "quint8",   "qint32",  "bfloat16", "qint16",
    "quint16",   "uint16",  "complex128", "float16", "resource", "variant", "uint32",   "uint64"};

} // namespace

std::string dtypeName(DType dtype)
{
    const auto number = static_cast<size_t>(dtype);
    return number < names.size() ? std::string(names[number]) : "dtype" + std::to_string(number);
}

std::optional<DType> dtypeFromName(std::string_view name)
{
    for (size_t number = 1; number < names.size(); ++number) {
        if (names[number] == name)
            return static_cast<DType>(number);
    }
    return std::nullopt;
}

bool isFloat(DType dtype)
{
    return dtype == DType::Float32 || dtype == DType::Float64 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

bool isInteger(DType dtype)
{
    return dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::Int8 || dtype == DType::Int16
           || isUnsigned(dtype);
}

bool isUnsigned(DType dtype)
{
    return dtype == DType::UInt8 || dtype == DType::UInt16 || dtype == DType::UInt32 || dtype == DType::UInt64;
}

bool isComplex(DType dtype)
{
    return dtype == DType::Complex64 || dtype == DType::Complex128;
}

bool isHandle(DType dtype)
{
    return dtype == DType::Resource || dtype == DType::Variant;
}

Float16 Float16::from(float value)
{
    return {Eigen::numext::bit_cast<uint16_t>(Eigen::half(value))};
}

float Float16::toFloat() const
{
    return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
}

BFloat16 BFloat16::from(float value)
{
    return {Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(value))};
}

float BFloat16::toFloat() const
{
    return static_cast<float>(Eigen::numext::bit_cast<Eigen::bfloat16>(bits));
}

} // namespace switchyard
