#pragma once

#include <absl/container/inlined_vector.h>

namespace switchyard {

/// A vector that allocates nothing while it holds at most N items.
template <class T, size_t N>
using SmallVector = absl::InlinedVector<T, N>;

} // namespace switchyard
