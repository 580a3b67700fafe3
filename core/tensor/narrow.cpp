#include "core/tensor/narrow.h"

#include <array>
#include <cmath>
#include <limits>

namespace switchyard {
namespace {

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
constexpr int powerBias = 127;
constexpr uint8_t powerNan = 0xFF;

/// A sign bit, then the exponent, then the fraction. Codes above `largest` are not finite.
struct Format {
    int fractionBits;
    int bias;
    uint8_t sign;
    uint8_t largest;
    /// If this is the sign bit alone, there is no negative zero.
    uint8_t nan;
    bool hasInfinity = false;
    bool hasNan = true;
};

Format formatOf(DType dtype)
{
    switch (dtype) {
    case DType::Float8E4M3FN:
        return {.fractionBits = 3, .bias = 7, .sign = 0x80, .largest = 0x7E, .nan = 0x7F};
    case DType::Float8E4M3FNUZ:
        return {.fractionBits = 3, .bias = 8, .sign = 0x80, .largest = 0x7F, .nan = 0x80};
    case DType::Float8E5M2:
        return {.fractionBits = 2, .bias = 15, .sign = 0x80, .largest = 0x7B, .nan = 0x7E, .hasInfinity = true};
    case DType::Float8E5M2FNUZ:
        return {.fractionBits = 2, .bias = 16, .sign = 0x80, .largest = 0x7F, .nan = 0x80};
    default:
        SWITCHYARD_ASSERT(dtype == DType::Float4E2M1);
        return {.fractionBits = 1, .bias = 1, .sign = 0x8, .largest = 0x7, .nan = 0x8, .hasNan = false};
    }
}

bool hasNegativeZero(const Format &format)
{
    return !format.hasNan || format.nan != format.sign;
}

float floatValue(const Format &format, uint8_t code)
{
    const int magnitude = code & (format.sign - 1);
    const float sign = (code & format.sign) != 0 ? -1 : 1;
    if (magnitude > format.largest) {
        const bool isInfinite = format.hasInfinity && magnitude == format.largest + 1;
        return isInfinite ? sign * std::numeric_limits<float>::infinity() : notANumber;
    }
    if (magnitude == 0 && sign < 0 && !hasNegativeZero(format))
        return notANumber;
    const int one = 1 << format.fractionBits;
    const int exponent = magnitude / one;
    const int steps = magnitude % one + (exponent > 0 ? one : 0);
    return sign * std::ldexp(static_cast<float>(steps), std::max(exponent, 1) - format.bias - format.fractionBits);
}

/// The code of the nearest magnitude, as if the exponent had no upper bound. Codes count the values in order, so a
/// fraction that rounds up to 2 carries into the exponent by itself.
int nearestMagnitude(const Format &format, double magnitude)
{
    const int lowestExponent = 1 - format.bias;
    const int exponent = magnitude == 0 ? lowestExponent : std::max(std::ilogb(magnitude), lowestExponent);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fractionBits - exponent)));
    return ((exponent - lowestExponent) << format.fractionBits) + steps;
}

uint8_t powerCode(double value, Overflow overflow, PowerRounding rounding)
{
    const double magnitude = std::abs(value);
    const bool saturates = overflow == Overflow::Saturate;
    if (std::isnan(value))
        return powerNan;
    if (magnitude == 0 || std::isinf(magnitude))
        return !saturates ? powerNan : magnitude == 0 ? 0 : powerNan - 1;
    const int exponent = std::ilogb(magnitude);
    const double fraction = std::ldexp(magnitude, -exponent);
    const bool goesUp =
        rounding == PowerRounding::Up ? fraction > 1 : rounding == PowerRounding::Nearest && fraction >= 1.5;
    const int code = exponent + goesUp + powerBias;
    const int clamped = std::clamp(code, 0, powerNan - 1);
    return saturates || code == clamped ? clamped : powerNan;
}

} // namespace

float narrowValue(DType dtype, uint8_t code)
{
    if (dtype == DType::Float8E8M0)
        return code == powerNan ? notANumber : std::ldexp(1.0F, code - powerBias);
    if (isFloat(dtype))
        return floatValue(formatOf(dtype), code);
    const int count = 1 << bitWidth(dtype);
    const int value = code % count;
    return static_cast<float>(isUnsigned(dtype) || value < count / 2 ? value : value - count);
}

Tensor narrowToFloats(const Tensor &tensor)
{
    std::array<float, 256> table{};
    for (size_t code = 0; code < table.size(); ++code)
        table[code] = narrowValue(tensor.dtype(), code);
    Tensor floats = Tensor::uninitialized(DType::Float32, tensor.dims());
    std::ranges::transform(tensor.bytes(), floats.mutableValues<float>().begin(),
                           [&table](uint8_t code) { return table[code]; });
    return floats;
}

uint8_t narrowFloatCode(DType dtype, double value, Overflow overflow, PowerRounding rounding)
{
    if (dtype == DType::Float8E8M0)
        return powerCode(value, overflow, rounding);
    const Format format = formatOf(dtype);
    const uint8_t sign = std::signbit(value) ? format.sign : 0;
    if (std::isnan(value))
        return format.nan | sign;
    const int magnitude = std::isinf(value) ? format.largest + 1 : nearestMagnitude(format, std::abs(value));
    if (magnitude <= format.largest)
        return magnitude == 0 && !hasNegativeZero(format) ? 0 : magnitude | sign;
    if (overflow == Overflow::Saturate || !format.hasNan)
        return format.largest | sign;
    return (format.hasInfinity ? format.largest + 1 : format.nan) | sign;
}

float highestNarrow(DType dtype)
{
    if (isFloat(dtype))
        return narrowValue(dtype, dtype == DType::Float8E8M0 ? powerNan - 1 : formatOf(dtype).largest);
    return static_cast<float>((1 << (bitWidth(dtype) - !isUnsigned(dtype))) - 1);
}

float lowestNarrow(DType dtype)
{
    if (dtype == DType::Float8E8M0 || isUnsigned(dtype))
        return narrowValue(dtype, 0);
    return -highestNarrow(dtype) - (isInteger(dtype) ? 1.0F : 0.0F);
}

int64_t packedByteCount(DType dtype, int64_t count)
{
    const int perByte = 8 / bitWidth(dtype);
    return count / perByte + (count % perByte != 0);
}

Tensor unpackBits(DType dtype, int64_t count, std::string_view packed)
{
    const int width = bitWidth(dtype);
    Tensor tensor = Tensor::uninitialized(dtype, {count});
    int64_t bit = 0;
    for (char &code : tensor.mutableBytes()) {
        code = static_cast<char>((static_cast<uint8_t>(packed[bit / 8]) >> (bit % 8)) & ((1 << width) - 1));
        bit += width;
    }
    return tensor;
}

std::string packBits(const Tensor &tensor)
{
    const int width = bitWidth(tensor.dtype());
    std::string packed(packedByteCount(tensor.dtype(), tensor.size()), '\0');
    int64_t bit = 0;
    for (const char code : tensor.bytes()) {
        packed[bit / 8] = static_cast<char>(packed[bit / 8] | ((code & ((1 << width) - 1)) << (bit % 8)));
        bit += width;
    }
    return packed;
}

} // namespace switchyard
