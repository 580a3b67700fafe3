#pragma once

// Graphviz's time grows with the square of a row's length, and a loop of a thousand variables has a pill for each in a
// few rows. These two do its steps for such a crowd in near linear time. They try less hard, but a crowd is mostly
// boxes that hang on one neighbour, which leave little to choose.

#include <vector>

namespace switchyard::diagram {

/// `to` lies at least `length` ranks below `from`.
struct RankEdge {
    int from = 0;
    int to = 0;
    /// How much it matters that the edge is short.
    int weight = 1;
    int length = 1;
};

/// The rank of each vertex, from 0. The edges make no cycle.
std::vector<int> crowdRanks(const std::vector<RankEdge> &edges, int vertexCount);

/// An edge from one row to the next. It is straight if `to` lies `offset` to the right of `from`.
struct RowEdge {
    int from = 0;
    int to = 0;
    double offset = 0;
};

/// The x of each vertex's centre, such that those of a row do not overlap and the edges are nearly straight.
std::vector<double> crowdPositions(std::vector<std::vector<int>> rows, const std::vector<double> &widths,
                                   const std::vector<RowEdge> &edges);

} // namespace switchyard::diagram
