#pragma once

#include "core/pipeline/conversion.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

/// How many nodes of each op a graph has, at all depths.
std::map<std::string, int64_t> countOps(const Graph &graph);

// The parts of what `info --json` and `convert --report` print.

/// {"nodes": 41, "ops": {"Switch": 3}}
nlohmann::ordered_json countsJson(const Graph &graph);
nlohmann::ordered_json rewritesJson(const Conversion &conversion);
/// A list of messages.
nlohmann::ordered_json warningsJson(const Diagnostics &warnings);
/// Each If, Case and loop of `after`, with what keeps a conditional from folding.
nlohmann::ordered_json controlFlowJson(const Conversion &conversion);

/// The whole of `info --json`.
nlohmann::ordered_json infoJson(const Conversion &conversion);

/// Indented, and valid whatever bytes the names hold.
std::string jsonText(const nlohmann::ordered_json &json);

} // namespace switchyard
