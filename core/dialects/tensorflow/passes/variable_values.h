#pragma once

// What the ops of a variable become once it is a plain value. The nodes that these functions return are in no region
// yet, and any that lead up to them are inserted before the old one.

#include "core/graph/graph_edit.h"

namespace switchyard {

/// The node that does to `value` what `reader` does to a variable; null if it reads a ref as any tensor.
Node *restateRead(Graph &graph, GraphEdit &edit, const Node &reader, Value value);

/// Whether the node writes a resource variable in a way that an op on tensors can also say.
bool canRestateWrite(const Node &writer);
/// The node that gives what such a `writer` leaves in a variable that held `value`.
Node &restateWrite(Graph &graph, GraphEdit &edit, const Node &writer, Value value);

/// The Identity passes on a variable's value, where it may have passed on the handle that `edit` replaces.
void retypeIdentity(GraphEdit &edit, Node &identity);

} // namespace switchyard
