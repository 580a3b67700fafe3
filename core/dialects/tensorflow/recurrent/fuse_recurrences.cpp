#include "core/dialects/tensorflow/recurrent/fuse_recurrences.h"

#include "core/analysis/infer_types.h"
#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/ops/cudnn_ops.h"
#include "core/dialects/tensorflow/recurrent/layer_writer.h"
#include "core/dialects/tensorflow/recurrent/recurrent_loop.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/passes/flatten/host_loop.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/context.h"

namespace switchyard {
namespace {

using namespace recurrent;
using Fuser = void (*)(Fusion &, Node &);

Fuser fuserFor(const Node &node, const FitOptions &options)
{
    if (tensorflow_ops::isCudnnRnn(node))
        return fuseCudnnRnn;
    if (!options.fuse || isHostLoop(node))
        return nullptr;
    if (isOneOf(node, {"BlockLSTM", "BlockLSTMV2"}))
        return fuseBlockLstm;
    return mayBeRecurrent(node) && !options.maxTrips.contains(node.name) ? fuseLoop : nullptr;
}

/// A layer that now runs backwards has its rows reversed, as its loop gave them. A bidirectional layer reverses those
/// once more, and then neither is needed.
void cancelReversals(Graph &graph, size_t firstNewId)
{
    GraphEdit edit(graph);
    for (Node *node : nodesWithin(graph.root())) {
        const Reversal outer = asReversal(*node);
        if (!outer.node)
            continue;
        const Value swap = sourceOf(node->inputs[0]);
        const Value unswapped = beforeSwap(swap);
        const Reversal inner = asReversal(*sourceOf(unswapped ? unswapped : swap).node);
        if (!inner.node || inner.node->id < firstNewId || inner.lengths != outer.lengths
            || (inner.timeAxis != outer.timeAxis) != bool(unswapped))
            continue;
        const Value rows = inner.node->inputs[0];
        Node &direct = unswapped ? makeTensorFlowNode(graph, "Transpose", node->name, {rows, swap.node->inputs[1]})
                                 : makeIdentity(graph, node->name, rows);
        edit.replace(node->output(), edit.insertBefore(*node, direct).output());
    }
    edit.commit();
}

/// Returns whether it replaced the node. One that does not match, or whose trial fails, is left to the ordinary rules.
bool tryToFuse(Fusion &fusion, Node &node, Fuser fuser)
{
    throwIfStopped();
    const size_t idLimit = fusion.graph.idLimit();
    try {
        fuser(fusion, node);
        return true;
    } catch (const NoMatch &) {
        return false;
    } catch (const Error &) {
        // Nodes that were written cannot be taken back.
        if (fusion.graph.idLimit() != idLimit)
            throw;
        return false;
    }
}

/// A layer that reads one which was just fused waits for the next round, since more is then known of its sizes.
bool fuseFirstLayers(Graph &graph, PassContext &context)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    if (std::ranges::none_of(nodes, [&](const Node *node) { return fuserFor(*node, context.fit) != nullptr; }))
        return false;
    const size_t firstNewId = graph.idLimit();
    Fusion fusion = {graph, context};
    const Captures captures(graph.root());
    std::vector<bool> hasChanged(firstNewId);
    for (Node *node : nodes) {
        bool waits = false;
        forEachDependency(*node, captures, [&](const Node &source) { waits = waits || hasChanged[source.id]; });
        const Fuser fuser = waits ? nullptr : fuserFor(*node, context.fit);
        hasChanged[node->id] = waits || (fuser && tryToFuse(fusion, *node, fuser));
    }
    if (!fusion.edit.commit())
        return false;
    placeControlEdges(graph);
    dropDeadNodes(graph, context);
    inferTypes(graph);
    cancelReversals(graph, firstNewId);
    return simplify(graph, context);
}

} // namespace

bool fuseRecurrences(Graph &graph, PassContext &context)
{
    bool changed = false;
    while (fuseFirstLayers(graph, context))
        changed = true;
    return changed;
}

} // namespace switchyard
