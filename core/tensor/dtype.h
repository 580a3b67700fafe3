#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace switchyard {

/// Numbered as TensorFlow's DataType, so that one with no name here still survives reading and writing.
enum class DType : uint8_t {
    Unknown = 0,
    Float32 = 1,
    Float64 = 2,
    Int32 = 3,
    UInt8 = 4,
    Int16 = 5,
    Int8 = 6,
    String = 7,
    Complex64 = 8,
    Int64 = 9,
    Bool = 10,
    QInt8 = 11,
    QUInt8 = 12,
    QInt32 = 13,
    BFloat16 = 14,
    QInt16 = 15,
    QUInt16 = 16,
    UInt16 = 17,
    Complex128 = 18,
    Float16 = 19,
    Resource = 20,
    Variant = 21,
    UInt32 = 22,
    UInt64 = 23,
    Float8E5M2 = 24,
    Float8E4M3FN = 25,
    Float8E4M3FNUZ = 26,
    Float8E5M2FNUZ = 28,
    Int4 = 29,
    UInt4 = 30,
    Int2 = 31,
    UInt2 = 32,
    Float4E2M1 = 33,
    /// Powers of two. TensorFlow has no number for it.
    Float8E8M0 = 64,
};

/// The name in NumPy or its extension ml_dtypes, or "string", "resource", "variant"; "?" for Unknown.
std::string dtypeName(DType dtype);
std::optional<DType> dtypeFromName(std::string_view name);

/// Bytes in one element; 0 for strings, handles and Unknown, which are not plain bytes.
constexpr size_t elementSize(DType dtype)
{
    // After UInt64 come the narrow dtypes, each stored in a byte.
    constexpr uint8_t sizes[] = {0, 4, 8, 4, 1, 2, 1, 0, 8, 8, 1, 1, 1, 4, 2, 2, 2, 2, 16, 2, 0, 0, 4, 8};
    const auto number = static_cast<size_t>(dtype);
    return number < sizeof sizes ? sizes[number] : 1;
}

/// The bits that hold an element's value, which are fewer than its byte has for the 4-bit and 2-bit dtypes.
int bitWidth(DType dtype);

/// A float of at most 8 bits or an integer of at most 4. No C++ type stands for these; see narrow.h.
bool isNarrow(DType dtype);
/// These three include the narrow dtypes.
bool isFloat(DType dtype);
bool isInteger(DType dtype);
bool isUnsigned(DType dtype);
bool isComplex(DType dtype);
/// Resource or Variant: a variable, a list, a dataset and their kin.
bool isHandle(DType dtype);

/// Storage for the 16-bit floats. Arithmetic goes through float.
struct Float16 {
    uint16_t bits;
    static Float16 from(float value);
    float toFloat() const;
};

struct BFloat16 {
    uint16_t bits;
    static BFloat16 from(float value);
    float toFloat() const;
};

/// The dtype whose elements are a T. complex.h adds the complex ones.
template <class T>
inline constexpr DType dtypeOf = DType::Unknown;
// clang-format off
template <> inline constexpr DType dtypeOf<float> = DType::Float32;
template <> inline constexpr DType dtypeOf<double> = DType::Float64;
template <> inline constexpr DType dtypeOf<Float16> = DType::Float16;
template <> inline constexpr DType dtypeOf<BFloat16> = DType::BFloat16;
template <> inline constexpr DType dtypeOf<int8_t> = DType::Int8;
template <> inline constexpr DType dtypeOf<int16_t> = DType::Int16;
template <> inline constexpr DType dtypeOf<int32_t> = DType::Int32;
template <> inline constexpr DType dtypeOf<int64_t> = DType::Int64;
template <> inline constexpr DType dtypeOf<uint8_t> = DType::UInt8;
template <> inline constexpr DType dtypeOf<uint16_t> = DType::UInt16;
template <> inline constexpr DType dtypeOf<uint32_t> = DType::UInt32;
template <> inline constexpr DType dtypeOf<uint64_t> = DType::UInt64;
template <> inline constexpr DType dtypeOf<bool> = DType::Bool;
template <> inline constexpr DType dtypeOf<std::string> = DType::String;
// clang-format on

} // namespace switchyard
