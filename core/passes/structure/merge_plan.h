#pragma once

#include "core/passes/structure/guard_tree.h"

namespace switchyard {

/// How a Merge picks among its inputs, as a tree of choices whose root is the last step.
struct MergePlan {
    /// Either one of the Merge's inputs, or an earlier step.
    struct Source {
        int index;
        bool isStep = false;
    };

    struct Step {
        int test;
        /// One for each side.
        SmallVector<Source, 2> sources;
        /// Where the step lies in the tree of guards.
        int fork = -1;
    };

    std::vector<Step> steps;
    Source result = {0};
    /// When the Merge gives a value.
    Guard guard = GuardTree::never;
};

/// Finds the nested choices that a Merge makes, from its inputs' guards. Returns nothing if two inputs can be live
/// together, or if the condition for any being live is no conjunction of predicates.
std::optional<MergePlan> planMerge(GuardTree &tree, const std::vector<Guard> &inputs);

/// Takes input `preferred` whenever it is live, and otherwise `fallback`, whose guard encloses the other's.
MergePlan planPreference(GuardTree &tree, const std::vector<Guard> &inputs, int preferred, int fallback);

} // namespace switchyard
