#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// Gives rank 0 to each condition that goes into a conditional or a loop or comes out of a body, and to each loop's
/// limit and counter. A body that took vectors of one element still gets those.
bool makeConditionsScalar(Graph &graph, PassContext &context);

} // namespace switchyard
