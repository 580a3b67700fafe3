#pragma once

#include <cstddef>

// What bounds a kernel besides AllocationLimit::check(). Both functions throw Error.

namespace switchyard {

/// TensorFlow's.
inline constexpr int highestRank = 254;

/// Counts text that is put into the string tensor last made on this thread against the allocation limit.
void countTensorText(size_t bytes);

/// For a kernel whose time is not bounded by the size of its tensors; a unit is about a nanosecond. Work that nobody
/// asked for, such as folding, runs under an AllocationLimit, and may take time in proportion to it. Other work is
/// free.
void checkWork(double units);

} // namespace switchyard
