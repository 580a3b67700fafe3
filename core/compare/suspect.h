#pragma once

#include "core/compare/layers.h"

namespace switchyard {

struct SuspectSearch {
    /// The values of the graph that are too far off. If there is none, as when a run fails, the worst layer stands in.
    Values faulty;
    /// How far off an output may be. An error well under it is noise, and growing by a factor means nothing there.
    double tolerance = 0;
    /// What messages call the two sides.
    std::string referenceName;
    std::string subjectName;
};

/// The node from which the error of the faulty values comes: where it first grows most, or overflows. Nothing if no
/// layer accounts for it.
std::optional<Verdict::Suspect> findSuspect(const Graph &graph, std::span<const Layer> layers,
                                            const SuspectSearch &search);

} // namespace switchyard
