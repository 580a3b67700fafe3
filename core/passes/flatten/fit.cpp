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

} // namespace switchyard
