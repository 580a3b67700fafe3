#pragma once

#include "core/debug/beam_search.h"
#include "core/views/debug_settings.h"

namespace switchyard {

struct FoundBeams {
    /// A node's name, or such as "step_ids and parent_ids".
    std::string source;
    /// Unset if the run has not got so far.
    std::optional<BeamSearch> search;
};

/// Whether a graph has a node that showsBeams(), or inputs that are named as GatherTree's arguments.
bool hasBeams(const Graph &graph);

/// Runs a graph for as long as it takes to find its beams, which is not into a GatherTree. Throws Error or Cancelled.
FoundBeams runToBeams(const Graph &graph, const Feeds &feeds, const RunOptions &options, const BeamChoice &choice);

} // namespace switchyard
