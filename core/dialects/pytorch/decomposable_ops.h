#pragma once

#include "core/graph/op_id.h"

namespace switchyard::pytorch {

/// Whether we lack the op, but have all that run_decompositions() is known to make of it.
bool goesByDecomposing(OpId op);

} // namespace switchyard::pytorch
