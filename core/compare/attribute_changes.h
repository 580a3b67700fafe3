#pragma once

#include "core/graph/node.h"

namespace switchyard {

/// One way in which two nodes, or two models, differ.
struct ChangeReason {
    /// "alpha", "input B", "[3,0]".
    std::string label;
    /// "1 → 0.5".
    std::string text;
    /// It says more of the reason before it, and a summary leaves it out.
    bool isDetail = false;
};

using ChangeReasons = std::vector<ChangeReason>;

/// "1 → 0.5".
std::string fromTo(std::string_view first, std::string_view second);

/// How two tensors differ, bit for bit: in type, or in which elements and by how much. Empty if they are the same.
/// Throws Cancelled.
ChangeReasons tensorChanges(const std::string &label, const Tensor &first, const Tensor &second);

/// An attribute that one node leaves at its default is the same as one that spells it out.
ChangeReasons attributeChanges(const Node &first, const Node &second);

} // namespace switchyard
