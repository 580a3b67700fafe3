#pragma once

// The inspector's sections on what a file says of a model and of its nodes, and on their weights.

#include "core/views/node_details.h"
#include "core/views/weight_summary.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

/// The parameter count, the producer, the versions and the author's own metadata.
std::vector<DetailRow> modelRows(const Conversion &conversion);
/// How many nodes of each op the file has, the most frequent first.
std::vector<DetailRow> opRows(const Conversion &conversion);

// These take a node of any stage.
/// The module that made it, and the lines of code, innermost first.
std::vector<DetailRow> sourceRows(const Conversion &conversion, const Node &node);
std::vector<DetailRow> metadataRows(const Conversion &conversion, const Node &node);

/// A section for each of weightsAt(), which addSummary() completes.
std::vector<DetailSection> weightSections(const Node &node);
void addSummary(DetailSection &section, const WeightSummary &summary);

/// What `info --node --json` prints. Throws Error or Cancelled.
nlohmann::ordered_json nodeJson(const Conversion &conversion, const Node &node);

} // namespace switchyard
