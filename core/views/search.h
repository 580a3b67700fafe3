#pragma once

#include "core/pipeline/conversion.h"

namespace switchyard {

struct SearchHit {
    Stage stage = Stage::After;
    NodeId node = 0;
    std::string name;
    std::string op;
    std::string type; ///< Of its first output: "float32[batch,?]".
    /// Its name, cut where it agrees with those of the other hits.
    std::string label;
    /// What it is called as a loop variable, or "".
    std::string variable;
};

struct SearchResult {
    /// The best first: whole names and ops, then names that end so, then the rest, each in program order.
    std::vector<SearchHit> hits;
    size_t total = 0;
};

/// Finds nodes at every depth of `stage`, and then those of `before` that are no longer there.
///
/// Each word of the query must occur, in any case, in a node's names, op, dtypes or shapes. A query between slashes is
/// a regular expression for any of them. Throws Error if that is malformed, or Cancelled.
SearchResult searchNodes(const Conversion &conversion, Stage stage, std::string_view query, size_t maxHits = 200);

} // namespace switchyard
