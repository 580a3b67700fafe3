#pragma once

#include "core/formats/feeds.h"

namespace switchyard {

/// As readFeedFile(), for tensors that a program holds already.
Feeds fitFeeds(const Feeds &given, const Graph &graph);

} // namespace switchyard
