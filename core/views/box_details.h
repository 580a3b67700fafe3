#pragma once

#include "core/diagram/hierarchy.h"
#include "core/views/node_details.h"

namespace switchyard {

/// A group of a picture of `graph`: what kind of box it is, its class, its members and its ops.
Details describeBox(const Graph &graph, const diagram::Hierarchy &tree, int box);

} // namespace switchyard
