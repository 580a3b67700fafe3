#pragma once

#include "core/views/node_details.h"

namespace switchyard {

/// Puts first among the sections what is wrong with a node, and links to the faulty nodes inside it. With no node, it
/// links to all of the model's.
void addFaultSections(Details &details, const Conversion &conversion, const Node *node);

} // namespace switchyard
