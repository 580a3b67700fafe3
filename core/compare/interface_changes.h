#pragma once

// How two models differ apart from their nodes.

#include "core/compare/graph_diff.h"

namespace switchyard {

/// The dialect, the opsets and the order of the inputs.
std::vector<GraphChange> modelChanges(const Graph &first, const Graph &second);

/// The outputs' names, order, sources and declared types.
std::vector<GraphChange> outputChanges(const Graph &first, const Graph &second, const NodePairing &pairing);

/// A sentence that names the keys of the files' metadata that differ, if any do.
std::optional<std::string> noteOnMetadata(const Graph &first, const Graph &second);

} // namespace switchyard
