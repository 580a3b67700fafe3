#pragma once

#include "core/ops/registry.h"
#include "core/passes/pass.h"

namespace switchyard::pytorch {

inline constexpr std::string_view higherOrderDomain = "higher_order";
/// On a scan or a map: how many of its last inputs it takes a row of in each iteration.
inline constexpr std::string_view scannedCountAttribute = "_switchyard_scanned";

/// cond, while_loop, scan and map_impl.
void addControlOps(OpRegistry &ops);

/// Makes each _assert_scalar an Assert of TensorFlow's, which the passes that follow know how to guard and to drop.
bool restateAssertions(Graph &graph, PassContext &context);

} // namespace switchyard::pytorch
