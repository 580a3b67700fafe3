#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// A beam search that no op announces. Its loop has these lines:
///
///     scores, places = top_k(scores + log_probs)
///     tokens = places % words
///     parents = places // words
struct WrittenSearch {
    Value tokens;
    Value parents;
};

/// A detector splits the places of its top-k in the same way, but adds nothing up from one iteration to the next. A
/// search that ranks more pairs than it has beams is left out too, since its parents are no places among those pairs.
std::optional<WrittenSearch> findWrittenSearch(const Graph &graph);

} // namespace switchyard
