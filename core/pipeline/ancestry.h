#pragma once

#include "core/exec/control_map.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

/// It serves for any stage of the conversion.
Ancestry ancestryOf(const Conversion &conversion);

} // namespace switchyard
