#pragma once

#include "core/diagram/display_list.h"

#include <span>

namespace switchyard {

/// The pictures of two models, of which one follows the other.
struct PairedPictures {
    const diagram::DisplayList &leader;
    const diagram::DisplayList &follower;
    /// By the ids of the leader's nodes.
    std::span<const Node *const> partners;

    /// The point of the follower that stands among the partners as `point` does among the leader's nodes. It moves
    /// smoothly, however the layouts differ.
    diagram::Point counterpartOf(diagram::Point point) const;
    /// The follower's box that lies as deep as one of the leader's, around a partner of what that holds; or noElement.
    int counterpartOf(int box) const;
};

} // namespace switchyard
