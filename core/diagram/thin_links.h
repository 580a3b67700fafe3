#pragma once

#include "core/diagram/scene.h"

namespace switchyard::diagram {

/// Leaves few enough links to read, and for Graphviz to lay out quickly. Parallel links become one, implied control
/// edges go, and tags stand for the links of a hub and for those that would crowd the border of an open box.
void thinLinks(Scene &scene);

} // namespace switchyard::diagram
