#include "core/dialects/tensorflow/lowering/mark_sequences.h"

#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/graph/walk.h"
#include "core/passes/flatten/runtime.h"
#include "core/passes/flatten/unwanted_lists.h"

namespace switchyard {

bool markSequences(Graph &graph, PassContext &context)
{
    if (context.runtime->hasLists || !context.runtime->hasLoops)
        return false;
    const lowering::Uses uses(graph);
    const lowering::ListPlan plan(graph, uses);
    for (Node *node : nodesWithin(graph.root())) {
        const lowering::ListFamily *family = plan.familyOf(*node);
        if (family && family->form == lowering::ListFamily::Form::Sequence)
            node->attributes.set(unwantedListAttribute, true);
    }
    return false;
}

} // namespace switchyard
