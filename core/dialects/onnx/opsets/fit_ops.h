#pragma once

#include "core/passes/pass.h"

namespace switchyard {

/// The oldest opset that a model can be restated for.
inline constexpr int oldestWrittenOpset = 11;

/// Expands the ops that the context's runtime lacks, and restates every node for its opset, in subgraphs too.
///
/// Needs:  inferred types.
/// Gives:  the same values under the same names. A node keeps its id if only its arguments change. An op that cannot be
///         expanded stays, with a refusal. If any node cannot be said in the opset, the graph stays as it was.
/// Cost:   a few analyses of the graph, and none if the runtime asks for nothing.
bool fitOpsToRuntime(Graph &graph, PassContext &context);

} // namespace switchyard
