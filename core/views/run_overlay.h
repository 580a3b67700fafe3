#pragma once

#include "core/views/debug_run.h"
#include "core/views/overlay.h"

namespace switchyard {

/// Shows a moment of a run on a picture of `shown`, which may be another stage of the same conversion: the current
/// node is ringed, what is dead or not taken fades, and each loop says its iteration, or that it has ended. On the
/// run's own stage, edges show their values too.
Overlay overlayOf(const RunMoment &moment, const diagram::DisplayList &picture, const Graph &shown,
                  const Provenance &provenance);

/// Puts a dot on each node that has a breakpoint.
void markBreakpoints(std::span<const Breakpoint> breakpoints, const diagram::DisplayList &picture, const Graph &shown,
                     Overlay &overlay);

/// A value in about `longest` characters: "0.1235", "[1, 2]", "2×3×4", and with more room "2×3×4: 0.5, 1.25 …".
std::string briefText(const Tensor &tensor, size_t longest = 16);

} // namespace switchyard
