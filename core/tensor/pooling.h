#pragma once

#include "core/tensor/tensor.h"
#include "core/tensor/window.h"

// Images are [batch, spatial..., channels].

namespace switchyard::math {

Tensor maxPool(const Tensor &x, const Window &window);
Tensor sumPool(const Tensor &x, const Window &window);
Tensor averagePool(const Tensor &x, const Window &window, bool countPadding = false);

/// For each element of maxPool(), the Int64 flat index in `x` of the first that has its value; -1 for mere padding.
Tensor maxPoolSources(const Tensor &x, const Window &window);
Tensor averagePoolGradient(const Tensor &outputGradient, const Window &window);

/// x / (bias + alpha * sum)^beta, where the sum is of the squares of an element and its neighbours along an axis.
struct LocalResponse {
    int64_t before = 0;
    int64_t after = 0;
    double bias = 1;
    double alpha = 1;
    double beta = 0.5;
};
Tensor normalizeLocalResponse(const Tensor &x, int64_t axis, const LocalResponse &response);

} // namespace switchyard::math
