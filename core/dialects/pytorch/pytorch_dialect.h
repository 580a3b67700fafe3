#pragma once

#include "core/ops/dialect.h"

namespace switchyard {

/// The ops of a torch.export program. An op's domain is its namespace, and its name has its overload unless that is
/// the default: torch.ops.aten.add.Tensor is "add.Tensor" of "aten".
const Dialect &pyTorchDialect();

} // namespace switchyard
