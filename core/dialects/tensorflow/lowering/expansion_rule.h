#pragma once

#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {

/// The rule for any op that has an expansion. Its ops are applied one by one, so shortcuts and detours hold for them.
Terms lowerExpansion(C c);

} // namespace switchyard::lowering
