#pragma once

#include "core/passes/structure/guard_tree.h"

namespace switchyard {

/// A node, a join, or a conditional made of them.
struct BranchItem {
    Guard guard = GuardTree::always;
    /// For a join or a conditional, the fork whose sides it brings together; else -1. A join stands for a Merge.
    int fork = -1;
    /// Its place in the file. Of the joins that could go next, the earliest does.
    size_t position = 0;
    /// Items whose guards enclose this one's; for a join, also items on its fork's sides.
    SmallVector<int, 3> dependencies;

    /// For a conditional: its joins, the items on its sides, and in `dependencies` all that those use from outside.
    std::vector<int> joins;
    std::vector<int> members;
    /// The conditional that this item is a join or a member of, or -1.
    int container = -1;
};

/// Appends conditionals until every join belongs to one, each after those inside it.
///
/// Two conds on one predicate must stay apart if one feeds the other, and grouping by predicate can close a cycle
/// through a third. So this is a topological sort that puts joins off. When only joins are left, all that are ready on
/// one fork become a conditional, which takes the guarded items that feed them and are in no other yet. Joins that are
/// ready together cannot depend on each other, so the result has no cycle.
void groupBranches(std::vector<BranchItem> &items, const GuardTree &tree);

} // namespace switchyard
