#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Makes each For a While with the same name, body and outputs. Its counter is one more loop variable, the last.
/// An Assert refuses a step that leads away from the limit, as For does.
void restateForLoops(Graph &graph);

} // namespace switchyard
