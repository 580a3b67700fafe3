#pragma once

#include "core/graph/feeds.h"
#include "core/support/error.h"

namespace switchyard {

/// A warning for each named dimension on which the feeds disagree with each other, or with its bounds. No runtime
/// refuses such feeds, but a conversion may have relied on what the names say.
Diagnostics findDimensionConflicts(const Graph &before, const Feeds &feeds);

} // namespace switchyard
