#pragma once

#include "core/graph/file_details.h"
#include "core/ops/op.h"
#include "core/pipeline/conversion.h"

#include <nlohmann/json_fwd.hpp>

namespace switchyard {

/// How many nodes of each op a graph has, at all depths.
std::map<std::string, int64_t> countOps(const Graph &graph);
/// The same, the most frequent first.
std::vector<std::pair<std::string, int64_t>> opsByFrequency(const Graph &graph);
/// Metadata, which may be pages long, as one printable line of at most `most` characters.
std::string oneLine(std::string_view text, size_t most);
/// "41 nodes, 3 Switch, 1 Merge": the total, then the ops of each of these roles in turn.
std::string countsText(const std::vector<Node *> &nodes, std::initializer_list<Role> roles);

// The parts of what `info --json` and `convert --report` print.

/// Its name, dtype, shape and dims. An unknown dimension is null, and so is a shape of unknown rank.
nlohmann::ordered_json tensorJson(const std::string &name, Value value);
/// A list of keys and values, since a file may repeat a key.
nlohmann::ordered_json metadataJson(const Metadata &metadata);
/// {"nodes": 41, "ops": {"Switch": 3}}
nlohmann::ordered_json countsJson(const Graph &graph);
/// Those on the way to a stage that the conversion has. Restating each op in ONNX's does not count as one.
nlohmann::ordered_json rewritesJson(const Conversion &conversion, Stage last = Stage::After);
/// Each option under its key in a workspace file.
nlohmann::ordered_json fitJson(const FitOptions &options);
/// A list of messages.
nlohmann::ordered_json warningsJson(const Diagnostics &warnings);
/// Each If, Case and loop of `after`, with what keeps a conditional from folding.
nlohmann::ordered_json controlFlowJson(const Conversion &conversion);

/// The whole of `info --json`.
nlohmann::ordered_json infoJson(const Conversion &conversion);

/// Indented, and valid whatever bytes the names hold.
std::string jsonText(const nlohmann::ordered_json &json);

} // namespace switchyard
