#pragma once

// These find blocks that look alike from the edges and each member's likeness. Whether they are the same is for
// BlockStructures to say. No member is in two blocks of one answer.

#include "core/diagram/grouping/member_graph.h"

namespace switchyard::diagram {

/// Blocks in the order in which they run, each with its places in order.
using LikeBlocks = std::vector<Places>;

/// Branches that hang between the same few members with many edges, as a detector's classes do between the scores and
/// the final Concat.
std::vector<LikeBlocks> findParallelBlocks(const MemberGraph &members);

/// Members of one likeness that feed one another in a row, or that stand side by side. Each block is one member.
std::vector<LikeBlocks> findLikeNeighbours(const MemberGraph &members, const std::vector<bool> &mayJoin);

/// Blocks that follow one another along the main path, which is the one through the most weights:
///
///     x --> a --> b --> c --> Add --> a --> b --> c --> Add --> y
///      \          ^           ^  \          ^           ^
///       \        mask        /    \        mask        /
///        '------------------'      '------------------'
///
/// A member off the path counts for the step that it first feeds, and the steps are searched for a period. A block
/// starts where no edge passes the path by, if it can. It takes in what feeds it alone, but not the shared mask.
struct SerialBlocks {
    std::vector<LikeBlocks> rows;
    /// By place. Members between two neighbouring points that no edge passes by have the same number.
    std::vector<int> sectionOf;
};

SerialBlocks findSerialBlocks(const MemberGraph &members);

} // namespace switchyard::diagram
