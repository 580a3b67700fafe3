#pragma once

#include <cstdint>

namespace switchyard::math {

/// Where one element of a sliding window falls.
struct Tap {
    int64_t index; ///< Within the window, row-major.
    int64_t pixel; ///< Within the input, counting through the batch.
};

} // namespace switchyard::math
