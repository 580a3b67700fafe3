#pragma once

#include "core/graph/feeds.h"

namespace switchyard {

/// The parts of a model that was split at a loop, which pass values by the names in graph/carried_names.h.
struct DrivenParts {
    const Graph &start;
    const Graph &step;
    const Graph &finish;
};

/// Drives the parts as a host would, beside the model, on each of `feeds`. Inputs that one leaves out are made up, as
/// all are if there is none. The first outputs of `finish` must be the model's.
///
/// Throws Error if they differ, or Cancelled. Returns a warning if no run could be compared, or none that made a trip.
Diagnostics checkDrivenParts(const Graph &model, const DrivenParts &parts, const std::vector<Feeds> &feeds);

} // namespace switchyard
