#pragma once

#include <string>
#include <vector>

namespace switchyard::diagram {

/// These run Graphviz's dot on a graph in its language, whose nodes are named 0 to `nodeCount` - 1, and give a number
/// for each node. One run goes on at a time, and recent answers are remembered. They throw Error if dot fails.
std::vector<double> dotRanks(const std::string &statements, int nodeCount);
/// The x of each node's centre, in points.
std::vector<double> dotPositions(const std::string &statements, int nodeCount);

} // namespace switchyard::diagram
