#include "core/passes/flatten/fit.h"

#include "core/graph/walk.h"
#include "core/ops/dialect.h"
#include "core/passes/flatten/runtime.h"

namespace switchyard {

bool fitToRuntime(Graph &graph, PassContext &context)
{
    bool changed = runPasses(graph.dialect->passes(Dialect::PassSlot::BeforeFlattening), graph, context);
    return runPasses(graph.dialect->passes(Dialect::PassSlot::AfterFlattening), graph, context) || changed;
}

bool refuseMisfits(Graph &graph, PassContext &context)
{
    for (const Node *node : nodesWithin(graph.root())) {
        if (std::string cause = objectionTo(*node, *context.runtime); !cause.empty())
            context.report.refusals.push_back({node->id, node->name, node->op.name(), std::move(cause)});
    }
    return false;
}

} // namespace switchyard
