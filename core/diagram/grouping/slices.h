#pragma once

#include "core/diagram/grouping/member_graph.h"

namespace switchyard::diagram {

/// Joins neighbouring members into slices, until there are only `wanted` or no more can be joined.
///
/// In a slice, every edge that comes in leads to every edge that goes out, so a closed one suggests no path that the
/// graph lacks. A single member is such a slice, and two steps keep it so:
///
///     a --> b    a joins b if it feeds nothing else;
///     a --> b    b joins a if nothing else feeds it.
///
/// So parallel branches stay apart until the fork or the join between them is in the slice too.
///
/// Gives:  all places, each in one slice of at most `largest` members. Those that may not join stay alone.
/// Cost:   a logarithmic number of sweeps over the edges.
std::vector<Places> findSlices(const MemberGraph &members, const std::vector<bool> &mayJoin, size_t wanted,
                               int largest);

} // namespace switchyard::diagram
