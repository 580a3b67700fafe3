#pragma once

#include "core/graph/feeds.h"

#include <functional>

namespace switchyard {

struct RunOptions {
    /// With the node and the iteration, it decides every random value.
    uint64_t seed = 0;
    /// From a random node's id to the origin that it is to draw as, so that two files can draw alike.
    std::map<NodeId, NodeId> randomOrigins;
    /// The run fails once it has taken this many steps, about one for each node evaluated. 0 sets no limit.
    int64_t maxSteps = 0;
    /// A dataset among the outputs is drawn to its end, or until it has given this many elements.
    int64_t maxElements = 10'000;
    /// Takes each line that a Print op writes.
    std::function<void(const std::string &)> print;
    /// Values that are read from outside the run, and so must outlast their last use in it.
    Values watched;
};

/// Evaluates the root's results, in order, and its control results. Nothing else runs.
///
/// An input takes its pin, else its feed, else its default; a feed that names no input is ignored. Either form of
/// control flow runs, in any region. Throws Error, naming the node and the iteration, or Cancelled.
Tensors runGraph(const Graph &graph, const Feeds &feeds, const RunOptions &options = {});

} // namespace switchyard
