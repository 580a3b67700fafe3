#pragma once

// The steps of framesToWhile(), in their order.

#include "core/analysis/order.h"
#include "core/graph/graph_edit.h"
#include "core/graph/rewrite.h"
#include "core/graph/walk.h"
#include "core/support/ranges.h"

namespace switchyard {

using Nodes = std::vector<Node *>;

/// What the frames of one graph share while they are converted.
struct FrameContext {
    Graph &graph;
    PassReport &report;
    GraphEdit edit{graph};
    LocalCaptures captures{graph.root()};
    std::vector<bool> isAwaited = findAwaitedNodes(graph);
    /// For each new While, the outer values that its regions use.
    std::unordered_map<const Node *, Values> invariants;

    /// What a node uses, itself or inside its regions, after the edits so far.
    Values usesOf(const Node &node);
};

/// The nodes that run once for each iteration of one loop, with its Enters and Exits but not those of inner loops.
struct Frame {
    static constexpr int none = -1;

    /// The frame around it, which comes earlier in the list.
    int parent = none;
    Nodes nodes;
};

struct Frames {
    std::vector<Frame> frames;
    Nodes outside;
};

/// Finds a region's frames from its edges alone: Enters whose users meet belong to one frame.
Frames findFrames(const Region &region, const LocalCaptures &captures);

/// What each node of one frame does for its loop.
struct LoopParts {
    enum class Part {
        Outside,   ///< Not in the frame.
        Machinery, ///< An Enter, the LoopCond, or one of the loop's own Merges and Switches.
        Header,    ///< Runs before each test of the predicate, so once more than the body.
        Body,
        After, ///< Runs once, when the loop ends.
    };

    struct Variable {
        Node *enter;
        Node *merge;
        Node *next;
    };

    std::vector<Variable> variables;
    Nodes invariants;
    Nodes switches;
    Node *loopCond = nullptr;
    Value predicate;
    /// The output of the Switches that leads to the body. TensorFlow's own loops use 1.
    int bodySide = 1;
    std::unordered_map<const Node *, Part> parts;

    Part partOf(const Node &node) const { return valueOr(parts, &node, Part::Outside); }
};

/// Takes a frame's nodes in dependency order. Throws Error, naming a node, if they are no while loop.
LoopParts findLoopParts(FrameContext &context, const Nodes &nodes);

/// Turns a frame's nodes into one While, which joins `outerNodes` with whatever runs before or after it.
///
/// The header becomes the condition. Where the body or an Exit uses a value of the header, it gets a copy of the
/// nodes that compute it. If those cannot run twice, the loop is rotated instead: the header runs once before the
/// loop and then at the end of each body, and what it computed is carried as further loop variables.
void buildWhile(FrameContext &context, const Nodes &nodes, LoopParts parts, Nodes &outerNodes);

} // namespace switchyard
