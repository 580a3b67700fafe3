#pragma once

#include "core/listing/listing.h"
#include "core/ops/faults.h"

namespace switchyard::listing {

/// What a comment on a fault begins with.
inline constexpr std::string_view faultMark = "FAULT at";

/// Adds each fault to the comment of its node's line. For a loop or a conditional, that is the line that opens it.
/// A node that has no line, such as an unused constant, takes that of the block around it. `region` is as for
/// listGraph().
void commentOnFaults(std::vector<Line> &lines, const Graph &graph, const Region *region, const Faults &faults);

} // namespace switchyard::listing
