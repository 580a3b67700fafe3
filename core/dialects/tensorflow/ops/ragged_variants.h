#pragma once

// map_fn puts each row of a ragged tensor into a variant, and passes vectors of those. A Tensor holds only one handle,
// so such a vector is a scalar at run time, which only the ops that call these functions see through.

#include "core/ops/registry.h"

namespace switchyard {

Tensor vectorOfVariants(Tensors items);
/// Null unless the tensor is such a vector.
const Tensors *variantsIn(const Tensor &tensor);
/// The dimensions that any tensor has in TensorFlow.
Dims dimsInTensorFlow(const Tensor &tensor);

void addRaggedVariantOps(OpRegistry &ops);

} // namespace switchyard
