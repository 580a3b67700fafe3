#pragma once

#include "core/debug/beam_origin.h"
#include "core/debug/beam_search.h"
#include "core/views/debug_settings.h"

namespace switchyard {

struct FoundBeams {
    /// A node's name, or such as "step_ids and parent_ids".
    std::string source;
    /// Unset if the run has not got so far.
    std::optional<BeamSearch> search;
    /// One for each of its steps; none if no loop of this run is known to have made them.
    std::vector<BeamMoment> moments;

    /// The step of the search that the run is making at one of its own steps.
    std::optional<int> stepAt(int64_t runStep) const;
};

/// Whether a graph has a node that showsBeams(), inputs that are named as GatherTree's arguments, or a loop that
/// splits the places of a ranking into tokens and parents.
bool hasBeams(const Graph &graph);

/// Runs a graph for as long as it takes to find its beams, which is not into a GatherTree. Throws Error or Cancelled.
FoundBeams runToBeams(const Graph &graph, const Feeds &feeds, const RunOptions &options, const BeamChoice &choice);

} // namespace switchyard
