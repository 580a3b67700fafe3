#pragma once

#include "core/diagram/grouping/box_traits.h"

#include <span>

namespace switchyard::diagram {

/// Boxes that have one parent.
using Members = std::vector<int>;

/// Adds groups to a tree, and keeps the traits of its boxes up to date.
class GroupMaker {
public:
    GroupMaker(std::vector<Box> &boxes, std::vector<BoxTraits> traits);

    /// The references last until the next group is made.
    Box &box(int index) { return m_boxes[index]; }
    BoxTraits &traits(int index) { return m_traits[index]; }
    const std::vector<Box> &boxes() const { return m_boxes; }

    /// Appends a group around its children. If it has no key, it gets one from its first and last node.
    int add(Box group);
    void setChildren(int box, Members children);

    /// The edges between members. Costs a step for each edge of the boxes in them that are no groups.
    MemberGraph graphOf(const Members &members);

private:
    std::vector<Box> &m_boxes;
    std::vector<BoxTraits> m_traits;
    /// For graphOf(): by box, the member that holds it, or -1.
    std::vector<int> m_memberOf;
};

Members boxesAt(const MemberGraph &graph, std::span<const int> places);

} // namespace switchyard::diagram
