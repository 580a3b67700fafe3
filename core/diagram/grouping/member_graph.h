#pragma once

#include "core/support/small_vector.h"

#include <cstdint>
#include <vector>

namespace switchyard::diagram {

/// Places in a MemberGraph.
using Places = std::vector<int>;

/// One of the boxes that are being grouped.
struct Member {
    int box = 0;
    /// The members that feed it, in the order of its inputs, and those that it feeds. None is listed twice.
    SmallVector<int, 4> sources;
    SmallVector<int, 4> users;
    bool fedFromOutside = false;
    bool feedsOutside = false;
    /// It reads only the shapes of its sources.
    bool onlyMeasures = false;
    bool holdsWeights = false;
    /// The cards in it.
    int size = 1;
    /// Members that could be copies of one another have the same.
    uint64_t likeness = 0;
};

/// Each member comes after its sources, unless they lie on a cycle, and as late as it can.
using MemberGraph = std::vector<Member>;

/// Puts members whose edges are given by `sources` alone into that order, and fills in `users`.
MemberGraph inDependencyOrder(MemberGraph members);

/// Splits each part that would both feed and be fed by another, as a module does that is called twice.
/// `partOf` is by place. Gives the places of each piece, and the pieces in an order in which all edges point forwards.
std::vector<Places> splitIntoAcyclicPieces(const MemberGraph &members, const std::vector<int> &partOf);

/// Folds one more number into a hash. The result is the same on every machine.
inline uint64_t mixed(uint64_t hash, uint64_t number)
{
    hash = (hash * 31 + number + 1) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
    return hash ^ hash >> 32;
}

} // namespace switchyard::diagram
