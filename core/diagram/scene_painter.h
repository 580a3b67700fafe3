#pragma once

#include "core/diagram/arrangement.h"
#include "core/diagram/view_state.h"

namespace switchyard::diagram {

/// All of the display list but its hierarchy.
DisplayList paintScene(const Graph &graph, const Hierarchy &tree, const Scene &scene, const Arrangement &arrangement,
                       const ViewState &view);

} // namespace switchyard::diagram
