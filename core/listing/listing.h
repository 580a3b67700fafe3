#pragma once

#include "core/graph/graph.h"

namespace switchyard::listing {

struct Line {
    /// How many blocks lie around it.
    int depth = 0;
    std::string code;
    /// The types of what it assigns, and what it waits for.
    std::string comment;
    /// The node that it stands for, and then those that are written inline in it.
    std::vector<NodeId> nodes;

    /// Indented, with the comment in one of a few columns.
    std::string text() const;
};

/// A graph as text that reads like Python, and means what Python would. With `region`, only that one's lines.
///
///     def main(n: int32):
///         steps = 0
///         while n != 1:
///             if n % 2 == 0:
///                 n = n // 2
///             else:
///                 n = 3 * n + 1
///             steps = steps + 1
///         return steps
///
/// Needs:  inferred types.
/// Gives:  lines in the order of a run. Every node but a constant is among the `nodes` of some line, if it is used.
std::vector<Line> listGraph(const Graph &graph, const Region *region = nullptr);

} // namespace switchyard::listing
