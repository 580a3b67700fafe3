#pragma once

#include "core/graph/graph.h"

namespace switchyard {

/// Hashes that tell a node by what it is and where it stands, so that its like can be found in another graph.
struct NodeKeys {
    /// An edge, as one of its ends sees it.
    struct Link {
        const Node *node = nullptr;
        /// Tells which output goes to which input. A region's parameters and results are edges of its owner.
        uint64_t slot = 0;
    };

    struct Likeness {
        uint64_t own = 0;
        /// Of the node with all that it depends on.
        uint64_t above = 0;
        /// Of the node with all that depends on it.
        uint64_t below = 0;
    };

    std::vector<Link> sources;
    std::vector<Link> users;
    /// By the op alone.
    Likeness form;
    /// By the op, the attributes and the weights that it takes.
    Likeness content;
    /// Of its name, after those of the nodes that it lies in.
    uint64_t path = 0;
    /// Of its path, its op and its inputs' paths.
    uint64_t spelling = 0;
};

/// By node id, parameters too. Throws Cancelled.
std::vector<NodeKeys> keysOfNodes(const Graph &graph);

uint64_t mixText(uint64_t hash, std::string_view text);

/// Whether an attribute adds to what its node means: it is no note that we made, and spells out no default.
bool isTelling(const Node &node, const Attributes::Entry &attribute);

} // namespace switchyard
