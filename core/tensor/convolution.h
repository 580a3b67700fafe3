#pragma once

#include "core/tensor/tensor.h"
#include "core/tensor/window.h"

// Images are [batch, spatial..., channels], and filters [spatial..., channels / groups, outputs].

namespace switchyard::math {

/// How many groups the channels make, for a filter that reads `perGroup` of them.
int64_t groupCount(int64_t channels, int64_t perGroup, int64_t outputs);

Tensor convolve(const Tensor &x, const Tensor &filter, const Window &window);

/// The transpose of convolve(), from an image like its result to one like its input.
Tensor convolveTransposed(const Tensor &y, const Tensor &filter, const Window &window, int64_t groups);
Tensor filterGradient(const Tensor &x, const Tensor &outputGradient, const Window &window, int64_t groups);

/// [batch, output..., taps * channels], with zeros for padding.
Tensor extractPatches(const Tensor &x, const Window &window);

} // namespace switchyard::math
