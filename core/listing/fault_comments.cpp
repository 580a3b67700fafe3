#include "core/listing/fault_comments.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace switchyard::listing {
namespace {

/// A node may be in many lines. The higher this is, the more the line is the node's own.
int fitOf(const Line &line, const Node &node)
{
    const bool opensBlock = line.code.ends_with(':');
    return 2 * (opensBlock == isControlFlow(roleOf(node))) + (line.nodes.front() == node.id);
}

/// Whose line serves a node that has none: what an Identity passes on, or else the owner.
const Node *standsFor(const Node &node)
{
    const Node *source = roleOf(node) == Role::Identity && !node.inputs.empty() ? node.inputs[0].node : nullptr;
    return source && source->parent == node.parent ? source : node.parent->owner;
}

} // namespace

void commentOnFaults(std::vector<Line> &lines, const Graph &graph, const Region *region, const Faults &faults)
{
    if (faults.empty() || lines.empty())
        return;
    std::vector<Line *> lineOfNode(graph.idLimit());
    for (Line &line : lines) {
        for (const NodeId id : line.nodes) {
            const Node &node = *graph.find(id);
            // A node that takes functions is in their lines too, and its own comes last.
            const bool prefersLater = !node.regions.empty() && !isControlFlow(roleOf(node));
            if (Line *&best = lineOfNode[id]; !best || fitOf(line, node) + prefersLater > fitOf(*best, node))
                best = &line;
        }
    }
    const RegionTree tree(graph.root());
    for (const auto &[id, diagnostic] : faults) {
        const Node *node = graph.find(id);
        const bool isListed = node && (lineOfNode[id] || !region || tree.encloses(*region, *node->parent));
        while (node && !lineOfNode[node->id])
            node = standsFor(*node);
        if (Line *line = node ? lineOfNode[node->id] : &lines.front(); isListed)
            line->comment += printable(fmt::format("{}FAULT at '{}': {}", line->comment.empty() ? "" : "  ",
                                                   diagnostic.node, diagnostic.cause));
    }
}

} // namespace switchyard::listing
