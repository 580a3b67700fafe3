#pragma once

#include "core/tensor/tensor.h"
#include "core/tensor/window.h"

namespace switchyard::math {

/// As convolve(), for images of [batch, channels, spatial...] and a filter of [outputs, channels / groups, spatial...].
/// The bias has a value for each output, and may be absent.
Tensor convolvePlanes(const Tensor &x, const Tensor &filter, const Tensor &bias, const Window &window);

} // namespace switchyard::math
