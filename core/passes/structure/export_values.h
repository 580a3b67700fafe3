#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Wherever a value is used outside the branch that computes it, makes it a result of the conditionals between.
/// Their other branches give a stand-in of the same dtype, which the user never sees: it runs under the same guard.
void exportBranchValues(Graph &graph);

} // namespace switchyard
