#pragma once

#include "core/analysis/order.h"
#include "core/graph/graph_edit.h"
#include "core/graph/rewrite.h"
#include "core/graph/walk.h"
#include "core/passes/structure/loop_parts.h"

namespace switchyard {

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

/// Turns a frame's nodes into one While, which joins `outerNodes` with whatever runs before or after it.
///
/// The header becomes the condition. Where the body or an Exit uses a value of the header, it gets a copy of the
/// nodes that compute it. If those cannot run twice, the loop is rotated instead: the header runs once before the
/// loop and then at the end of each body, and what it computed is carried as further loop variables.
void buildWhile(FrameContext &context, const std::vector<Node *> &nodes, LoopParts parts,
                std::vector<Node *> &outerNodes);

} // namespace switchyard
