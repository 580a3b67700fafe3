#pragma once

#include "core/tensor/float_tiles.h"

namespace switchyard::math {

/// A large b is copied in blocks of this side, unless it is no wider and each of its rows starts a cache line.
inline constexpr int64_t packedSide = 256;
/// The least stride at which rows start cache lines.
int64_t packedStride(int64_t columns);

/// Whether equal columns of b must give equal bits, so that ties among classes stay ties. Pixels need not.
enum class ColumnSums { InOneOrder, InAnyOrder };

/// Computes the product in blocks that fit the caches, on several threads if that repays. The blocks depend only on the
/// sizes, so neither the threads nor the addresses of the factors change a bit of the result.
void multiplyFloats(const FloatProduct &product, ColumnSums sums = ColumnSums::InOneOrder);

} // namespace switchyard::math
