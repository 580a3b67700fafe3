#pragma once

#include "core/tensor/tensor.h"

#include <cmath>

namespace switchyard {

/// Marks a constant that looks like a mask, but that folding computed from none, as in log(0).
inline constexpr std::string_view falseMaskAttribute = "_switchyard_false_mask";

/// Whether it is -inf among zeros, which is how a model masks values on purpose.
inline bool isMask(const Tensor &tensor)
{
    const Tensor &stored = tensor.repeatedHead() ? *tensor.repeatedHead() : tensor;
    bool hidesAny = false;
    for (int64_t index = 0; isFloat(stored.dtype()) && index < stored.size(); ++index) {
        const double element = stored.toDouble(index);
        if (element != 0 && element != -INFINITY)
            return false;
        hidesAny = hidesAny || element != 0;
    }
    return hidesAny;
}

} // namespace switchyard
