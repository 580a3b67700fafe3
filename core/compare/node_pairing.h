#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Which node of one file is which of another. Both go by id, cover parameters too, and hold null for a node that has
/// no partner.
struct NodePairing {
    std::vector<const Node *> ofFirst;
    std::vector<const Node *> ofSecond;
};

/// Pairs nodes by their places in the graphs and by what they hold. Names only settle doubts, since an exporter numbers
/// its nodes, and one more node shifts every later name.
///
/// Gives:  a best guess. Partners may differ in anything, so whoever needs them to be alike must check.
/// Cost:   near linear in the edges. Of a weight it reads only the two ends. Throws Cancelled.
NodePairing pairNodes(const Graph &first, const Graph &second);

} // namespace switchyard
