#pragma once

#include "core/tensor/tensor.h"

// The 8-bit and 4-bit floats, and the 4-bit and 2-bit integers. In a tensor each element has a byte of its own, whose
// lowest bits are its code. Files put two or four of the smaller ones in a byte.

namespace switchyard {

/// A float holds each of them exactly.
float narrowValue(DType dtype, uint8_t code);
Tensor narrowToFloats(const Tensor &tensor);

/// What becomes of a number beyond a narrow float's range. A dtype with neither infinity nor NaN always saturates.
enum class Overflow : uint8_t { Saturate, InfinityOrNan };
/// For Float8E8M0 alone. The other floats round to the nearest, and a tie to the even one.
enum class PowerRounding : uint8_t { Up, Down, Nearest };

uint8_t narrowFloatCode(DType dtype, double value, Overflow overflow = Overflow::InfinityOrNan,
                        PowerRounding rounding = PowerRounding::Nearest);
/// The largest finite value of a narrow dtype, and the least.
float highestNarrow(DType dtype);
float lowestNarrow(DType dtype);

int64_t packedByteCount(DType dtype, int64_t count);
/// A vector of `count` elements, for which `packed` must be long enough.
Tensor unpackBits(DType dtype, int64_t count, std::string_view packed);
std::string packBits(const Tensor &tensor);

} // namespace switchyard
