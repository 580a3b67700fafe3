#pragma once

#include "core/diagram/display_list.h"
#include "core/graph/graph.h"

namespace switchyard {

/// For a picture that shows the inside of a repeated layer, the part from its first weight to its last: in a
/// transformer, from the embedding to the head. Nothing for any other.
std::optional<diagram::Rect> boundsOfLayers(const Graph &graph, const diagram::DisplayList &picture);

} // namespace switchyard
