#pragma once

#include "core/analysis/value_analysis.h"

namespace switchyard {

/// What holds of how often a loop's body runs.
struct TripRange {
    int64_t least = 0;
    /// Nothing if no limit is known.
    std::optional<int64_t> most;

    bool isExact() const { return most == least; }
};

/// What the loop's limits say, by their symbolic sizes. Needs sizes that were found for rewriting.
TripRange tripRangeFromLimits(const Node &loop);

/// The same, sharpened by following the condition from trip to trip on the values and shapes that are known, for up to
/// `maxTrips`. `facts` is what the analysis of values gave. It and the loop's types are used, and put back.
TripRange findTripRange(const Node &loop, std::vector<NodeFacts> &facts, int64_t maxTrips);

} // namespace switchyard
