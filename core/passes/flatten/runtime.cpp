#include "core/passes/flatten/runtime.h"

#include "core/ops/op.h"

namespace switchyard {

std::string objectionTo(const Node &node, const Runtime &runtime)
{
    if (!runtime.hasLoops && iterates(node))
        return runtime.name + " has no loops";
    if (!runtime.hasConditionals && isConditional(roleOf(node)))
        return runtime.name + " has no conditionals";
    return {};
}

} // namespace switchyard
