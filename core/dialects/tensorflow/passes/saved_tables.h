#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Makes each table that has saved entries take them before its first use: a GraphDef has no init op. A mutable
/// table takes them once in a session, so it keeps what later runs insert or remove.
void fillTablesOnFirstUse(Graph &graph);

} // namespace switchyard
