#include "core/ops/control_flow.h"

#include "core/ops/dialect.h"

namespace switchyard {

int parameterIndex(const Node &parameter)
{
    const std::vector<Node *> &all = parameter.parent->parameters;
    return static_cast<int>(std::ranges::find(all, &parameter) - all.begin());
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
