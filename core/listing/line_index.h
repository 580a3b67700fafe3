#pragma once

#include "core/listing/listing.h"

#include <optional>
#include <span>

namespace switchyard::listing {

/// Finds the way around the lines of a listing, by their indices. The lines and the graph must outlive it.
class LineIndex {
public:
    LineIndex(std::span<const Line> lines, const Graph &graph);

    /// The line that computes a node. For a loop or a conditional, that is the line that opens it or the given region.
    /// A node that has no line, such as an unused constant, takes that of the block around it, if there is one.
    std::optional<int> lineOf(NodeId node, int regionIndex = -1) const;
    /// Whether any line holds the node itself.
    bool lists(NodeId node) const { return m_lineOfNode[node] != none; }

    /// One past the last line that is indented under this one.
    int endOfBlock(int line) const { return m_ends[line]; }
    bool canFold(int line) const { return endOfBlock(line) > line + 1; }
    /// The line that this one is indented under.
    std::optional<int> parentOf(int line) const;

    /// The variables that have a value once the line has run, the latest first. A name's first entry hides the others.
    std::vector<Variable> variablesAt(int line) const;

private:
    static constexpr int none = -1;

    std::span<const Line> m_lines;
    const Graph &m_graph;
    std::vector<int> m_lineOfNode;
    std::vector<int> m_ends;
    std::vector<int> m_parents;
};

} // namespace switchyard::listing
