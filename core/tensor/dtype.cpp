#include "core/tensor/dtype.h"

#include <Eigen/Core>

#include <utility>

namespace switchyard {
namespace {

constexpr std::pair<DType, std::string_view> names[] = {
    {DType::Float32, "float32"},
    {DType::Float64, "float64"},
    {DType::Int32, "int32"},
    {DType::UInt8, "uint8"},
    {DType::Int16, "int16"},
    {DType::Int8, "int8"},
    {DType::String, "string"},
    {DType::Complex64, "complex64"},
    {DType::Int64, "int64"},
    {DType::Bool, "bool"},
    {DType::QInt8, "qint8"},
    {DType::QUInt8, "quint8"},
    {DType::QInt32, "qint32"},
    {DType::BFloat16, "bfloat16"},
    {DType::QInt16, "qint16"},
    {DType::QUInt16, "quint16"},
    {DType::UInt16, "uint16"},
    {DType::Complex128, "complex128"},
    {DType::Float16, "float16"},
    {DType::Resource, "resource"},
    {DType::Variant, "variant"},
    {DType::UInt32, "uint32"},
    {DType::UInt64, "uint64"},
    {DType::Float8E5M2, "float8_e5m2"},
    {DType::Float8E4M3FN, "float8_e4m3fn"},
    {DType::Float8E4M3FNUZ, "float8_e4m3fnuz"},
    {DType::Float8E5M2FNUZ, "float8_e5m2fnuz"},
    {DType::Int4, "int4"},
    {DType::UInt4, "uint4"},
    {DType::Int2, "int2"},
    {DType::UInt2, "uint2"},
    {DType::Float4E2M1, "float4_e2m1fn"},
    {DType::Float8E8M0, "float8_e8m0fnu"},
};

bool isNarrowFloat(DType dtype)
{
    return dtype == DType::Float8E5M2 || dtype == DType::Float8E4M3FN || dtype == DType::Float8E4M3FNUZ
           || dtype == DType::Float8E5M2FNUZ || dtype == DType::Float4E2M1 || dtype == DType::Float8E8M0;
}

} // namespace

std::string dtypeName(DType dtype)
{
    for (const auto &[named, name] : names) {
        if (named == dtype)
            return std::string(name);
    }
    return dtype == DType::Unknown ? "?" : "dtype" + std::to_string(static_cast<int>(dtype));
}

std::optional<DType> dtypeFromName(std::string_view name)
{
    for (const auto &[dtype, ownName] : names) {
        if (ownName == name)
            return dtype;
    }
    return std::nullopt;
}

int bitWidth(DType dtype)
{
    if (dtype == DType::Int2 || dtype == DType::UInt2)
        return 2;
    if (dtype == DType::Int4 || dtype == DType::UInt4 || dtype == DType::Float4E2M1)
        return 4;
    return 8 * static_cast<int>(elementSize(dtype));
}

bool isNarrow(DType dtype)
{
    return dtype > DType::UInt64 && (isNarrowFloat(dtype) || bitWidth(dtype) < 8);
}

bool isFloat(DType dtype)
{
    return dtype == DType::Float32 || dtype == DType::Float64 || dtype == DType::Float16 || dtype == DType::BFloat16
           || isNarrowFloat(dtype);
}

bool isInteger(DType dtype)
{
    return dtype == DType::Int32 || dtype == DType::Int64 || dtype == DType::Int8 || dtype == DType::Int16
           || dtype == DType::Int4 || dtype == DType::Int2 || isUnsigned(dtype);
}

bool isUnsigned(DType dtype)
{
    return dtype == DType::UInt8 || dtype == DType::UInt16 || dtype == DType::UInt32 || dtype == DType::UInt64
           || dtype == DType::UInt4 || dtype == DType::UInt2;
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
