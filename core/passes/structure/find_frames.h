#pragma once

#include "core/graph/walk.h"

namespace switchyard {

/// The nodes that run once for each iteration of one loop, with its Enters and Exits but not those of inner loops.
struct Frame {
    static constexpr int none = -1;

    /// The frame around it, which comes earlier in the list.
    int parent = none;
    std::vector<Node *> nodes;
};

struct Frames {
    std::vector<Frame> frames;
    std::vector<Node *> outside;
};

/// Finds a region's frames from its edges alone: Enters whose users meet belong to one frame.
Frames findFrames(const Region &region, const LocalCaptures &captures);

} // namespace switchyard
