#pragma once

#include "core/diagram/display_list.h"
#include "core/ops/faults.h"

namespace switchyard::diagram {

/// Marks the box that shows or hides each fault's node, and adds the cause to its tooltip.
void markFaults(DisplayList &picture, const Faults &faults);

/// Writes the faults that it shows under a picture, for one that is seen with no tooltips.
void appendFaultList(DisplayList &picture, const Faults &faults);

} // namespace switchyard::diagram
