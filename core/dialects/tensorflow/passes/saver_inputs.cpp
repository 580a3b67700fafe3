#include "core/dialects/tensorflow/passes/saver_inputs.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"

namespace switchyard {

std::set<NodeId> sourcesOfCheckpointNames(const Graph &graph)
{
    Values pending;
    for (const Node *node : nodesWithin(graph.root())) {
        const std::string &op = node->op.name();
        if (isTensorFlowOp(*node) && (op.starts_with("Save") || op.starts_with("Restore")) && !node->inputs.empty())
            pending.push_back(node->inputs[0]);
    }
    std::set<NodeId> sources;
    while (!pending.empty()) {
        const Value value = pending.back();
        pending.pop_back();
        if (value && sources.insert(value.node->id).second)
            pending.insert(pending.end(), value.node->inputs.begin(), value.node->inputs.end());
    }
    return sources;
}

} // namespace switchyard
