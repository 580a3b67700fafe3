#pragma once

#include "core/io/feed_files.h"

namespace switchyard {

/// As readFeedFile(), for tensors that a program holds already.
Feeds fitFeeds(const Feeds &given, const Graph &graph);

} // namespace switchyard
