#pragma once

#include <cstdint>

namespace switchyard::math {

/// Copies a [rows, columns] matrix of four-byte elements to a [columns, rows] one. Neither need be aligned. A stride is
/// the number of elements from one row to the next.
void transposeWords(void *to, int64_t toStride, const void *from, int64_t fromStride, int64_t rows, int64_t columns);

} // namespace switchyard::math
