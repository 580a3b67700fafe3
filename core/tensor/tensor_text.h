#pragma once

#include "core/tensor/tensor.h"

namespace switchyard {

/// One element for people: the shortest digits that read back the same, true or false, a quoted string.
std::string elementText(const Tensor &tensor, int64_t index);

/// "float32[2,3]", or "float32" for a scalar.
std::string typeText(DType dtype, const Shape &shape);

/// The value, such as "3" or "[[1, 2], [3, 4]]", if it has at most `maxElements`; otherwise its type.
std::string summarize(const Tensor &tensor, int64_t maxElements = 6);

} // namespace switchyard
