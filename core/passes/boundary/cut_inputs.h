#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Makes each named tensor an input of the graph. Naming an input cuts off its default, if that is computed.
///
/// Needs:  inferred types.
/// Gives:  the new inputs in the root. A tensor inside a call, a branch or a loop is replaced where it is used. A
///         node that was only there for the tensors that were cut no longer runs for its effects.
/// Throws Error if a name is unknown, or its tensor cannot be fed.
void cutAtInputs(Graph &graph, const std::vector<std::string> &names, Diagnostics &warnings);

} // namespace switchyard
