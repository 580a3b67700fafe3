#pragma once

#include "core/graph/feeds.h"
#include "core/pipeline/conversion.h"

namespace switchyard {

/// What a run of a stage takes of `given`, which is fitted to graphToFeed(). With a seed, values are made up for the
/// other inputs. Throws Error or Cancelled.
Feeds feedsForStage(const Conversion &conversion, Stage stage, const Feeds &given, std::optional<uint64_t> seed,
                    const std::function<void(Diagnostic)> &warn);

/// A warning for each result that is a dataset, and was not drawn to its end. The remedy calls the limit `limitName`.
Diagnostics warnOfCutDatasets(const Graph &graph, const Tensors &results, const std::string &limitName);

} // namespace switchyard
