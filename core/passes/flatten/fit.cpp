#include "core/passes/flatten/fit.h"

#include "core/ops/dialect.h"
#include "core/passes/flatten/flatten.h"
#include "core/passes/flatten/runtime.h"

namespace switchyard {
namespace {

bool fit(Graph &graph, PassContext &context, const Runtime &runtime, std::vector<Refusal> &refusals)
{
    bool hasChanged = runPasses(graph.dialect->passes(Dialect::PassSlot::BeforeFlattening), graph, context);
    while (true) {
        const int opset = graph.opset;
        Flattened flattened = flatten(graph, context, runtime);
        hasChanged = runPasses(graph.dialect->passes(Dialect::PassSlot::AfterFlattening), graph, context) || hasChanged
                     || flattened.hasChanged;
        // A later opset may have the ops that flattening lacked.
        if (graph.opset <= opset || flattened.refusals.empty()) {
            std::ranges::move(flattened.refusals, std::back_inserter(refusals));
            return hasChanged;
        }
    }
}

} // namespace

bool fitToRuntime(Graph &graph, PassContext &context)
{
    checkAssumedNames(graph, context.fit);
    return fitAfterLowering(graph, context);
}

bool fitBeforeLowering(Graph &graph, PassContext &context)
{
    checkAssumedNames(graph, context.fit);
    const Runtime &runtime = *context.runtime;
    const Runtime lenient = {.name = runtime.name,
                             .hasLoops = runtime.hasLoops,
                             .hasConditionals = runtime.hasConditionals,
                             .hasLists = runtime.hasLists || runtime.hasLoops};
    std::vector<Refusal> ignored;
    return fit(graph, context, lenient, ignored);
}

bool fitAfterLowering(Graph &graph, PassContext &context)
{
    return fit(graph, context, *context.runtime, context.report.refusals);
}

} // namespace switchyard
