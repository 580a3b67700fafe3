#pragma once

#include "core/diagram/grouping/member_graph.h"
#include "core/diagram/grouping/modules.h"
#include "core/diagram/hierarchy.h"

namespace switchyard::diagram {

/// What grouping needs to know of a box.
struct BoxTraits {
    int module = 0;
    bool used = true;
    /// It is, or holds, a loop, a cond or a node of one.
    bool controlFlow = false;
    /// It never goes into a group.
    bool pinned = false;
    /// For the nodes of which a frame has one for each variable, their op.
    std::string_view bank;

    /// As in Member. Only a box that is no group has edges; they lead to the boxes that began as its siblings.
    SmallVector<int, 2> sources;
    SmallVector<int, 2> users;
    bool fedFromOutside = false;
    bool feedsOutside = false;
    bool onlyMeasures = false;
    bool holdsWeights = false;
    int size = 0;
    /// The sum of a hash of each card's op.
    uint64_t ops = 0;

    /// Adds what a box inherits from one inside it.
    void absorb(const BoxTraits &inner);
};

/// By box, for a tree that has no groups yet. The edges are those that a picture would draw, less the ones that close
/// a frame's loop.
std::vector<BoxTraits> findBoxTraits(const Graph &graph, const Region &root, const Hierarchy &tree,
                                     const Modules &modules, const std::vector<bool> &used);

} // namespace switchyard::diagram
