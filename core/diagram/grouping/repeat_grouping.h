#pragma once

#include "core/diagram/grouping/block_structures.h"
#include "core/diagram/grouping/group_maker.h"
#include "core/diagram/grouping/repeats.h"

namespace switchyard::diagram {

/// Makes the boxes of kind Repeat and Block. Each method returns the members that are then left.
class RepeatGrouper {
public:
    RepeatGrouper(GroupMaker &maker, const Graph &graph, const std::vector<Node *> &nodes);

    /// Such as layer.0, layer.1, layer.2; or loops in a row.
    Members byLikeNames(const Members &members);
    Members byParallelBlocks(const Members &members);
    Members bySerialBlocks(const Members &members);
    /// Graph inputs such as past.0.key, past.1.key, past.2.key.
    Members byLikeInputs(const Members &members);

private:
    Members group(const MemberGraph &graph, const std::vector<LikeBlocks> &rows, const std::string &noun,
                  const std::vector<int> &sectionOf = {});
    int makeBlock(const MemberGraph &graph, const Places &block, std::string title, const std::vector<int> &sectionOf);
    int makeRepeat(const Members &blocks, const std::string &title, std::span<const BlockStructure> structures);

    GroupMaker &m_maker;
    const Graph &m_graph;
    BlockStructures m_structures;
};

} // namespace switchyard::diagram
