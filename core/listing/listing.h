#pragma once

#include "core/graph/graph.h"

namespace switchyard::listing {

/// A part of a line's code that stands for a value: a variable, a weight or an expression.
struct Mention {
    Value value;
    /// In bytes.
    size_t begin = 0;
    size_t end = 0;
    /// Whether the value only has its name here, and is not computed here.
    bool isVariable = false;
};

struct Variable {
    /// "" for a value that is tested, returned or appended.
    std::string name;
    Value value;
};

struct Line {
    static constexpr int indentWidth = 4;

    /// How many blocks lie around it.
    int depth = 0;
    std::string code;
    /// The types of what it assigns, and what it waits for.
    std::string comment;
    /// The node that it stands for, and then those that are written inline in it.
    std::vector<NodeId> nodes;
    /// The region that it opens, or else the one that it lies in. For a loop, that is the body.
    const Region *region = nullptr;
    /// The node whose step in a run is this line's. Null if the line computes nothing, as with `a = b`.
    const Node *step = nullptr;
    /// Each comes before those that lie inside it.
    std::vector<Mention> mentions;
    /// What the line gives. A loop's first line gives its variables.
    std::vector<Variable> assigned;
    /// For the line that opens a loop, a conditional or a call: the variables that hold its outputs afterwards.
    std::vector<Variable> results;

    bool opensBlock() const { return code.ends_with(':'); }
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
