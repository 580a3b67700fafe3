#pragma once

#include <switchyard/graph.h>

#include "core/api/conversion_impl.h"

namespace switchyard::api {

/// The node must belong to one of the stages.
NodeView viewOf(const core::Node &node, const Stages &stages);

} // namespace switchyard::api
