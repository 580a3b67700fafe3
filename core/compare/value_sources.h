#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// The values from which one may inherit an error, also across regions and iterations. Some may be null.
Values sourcesOf(Value value);

} // namespace switchyard
