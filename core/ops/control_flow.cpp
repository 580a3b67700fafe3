#include "core/ops/control_flow.h"

#include "core/ops/dialect.h"

namespace switchyard {

int parameterIndex(const Node &parameter)
{
    const std::vector<Node *> &all = parameter.parent->parameters;
    // Parameters lie in the order of their making, unless a pass has replaced or inserted one.
    const auto likely =
        std::partition_point(all.begin(), all.end(), [&](const Node *other) { return other->id < parameter.id; });
    const bool isThere = likely != all.end() && *likely == &parameter;
    return static_cast<int>((isThere ? likely : std::ranges::find(all, &parameter)) - all.begin());
}

int chosenBranch(const Node &conditional, const Tensor &selector)
{
    if (roleOf(conditional) == Role::If)
        return opOf(conditional).dialect->isTrue(selector) ? 0 : 1;
    const int64_t index = selector.toInt();
    const int64_t last = std::ssize(conditional.regions) - 1;
    return static_cast<int>(index >= 0 && index < last ? index : last);
}

} // namespace switchyard
