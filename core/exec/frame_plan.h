#pragma once

#include "core/graph/walk.h"

namespace switchyard {

/// One of TensorFlow's frames, or the part of a region that lies in none.
struct FramePlan {
    /// A node to evaluate, or else an inner frame to run to its end.
    struct Step {
        const Node *node = nullptr;
        int frame = 0;
    };

    /// The frame's name, less the "/while_context" that TensorFlow adds.
    std::string name;
    /// The Enters that lead into it. They are steps of the frame around it.
    std::vector<const Node *> enters;
    /// One iteration, each step after all that it waits for, and otherwise as near to the given order as can be.
    std::vector<Step> steps;
};

/// Puts the nodes of one region into frames by TensorFlow's rule: an Enter's users run in the frame that it names,
/// an Exit's in the one around it, and any other node's in its own.
///
/// Needs:  `nodes` in their region's order, with all that they wait for in that region.
/// Gives:  the frames, the region's own first. Throws Error, naming a node, if the frames do not nest.
std::vector<FramePlan> planFrames(std::span<const Node *const> nodes, const Captures &captures);

/// Whether it is a Merge that takes a value from the iteration before.
bool isLoopMerge(const Node &node);

} // namespace switchyard
