#include "core/dialects/tensorflow/file/tracing.h"

#include "core/graph/op_signature.h"
#include "core/ops/op.h"

namespace switchyard {

Value throughIdentities(Value value)
{
    while (roleOf(*value.node) == Role::Identity || roleOf(*value.node) == Role::Call) {
        const Node &node = *value.node;
        value = roleOf(node) == Role::Call ? node.regions[0]->results[value.index] : node.inputs[value.index];
    }
    return value;
}

std::optional<std::string> constantString(Value value, int index)
{
    const Tensor *texts = constantOf(*throughIdentities(value).node);
    if (!texts || texts->dtype() != DType::String || index >= texts->size())
        return std::nullopt;
    // A constant may stand for far more strings than its file holds.
    if (const Tensor *head = texts->repeatedHead())
        return head->size() == 0 ? "" : head->values<std::string>()[std::min<int64_t>(index, head->size() - 1)];
    return texts->values<std::string>()[index];
}

std::vector<Node *> nodesRunBy(const Graph &graph, const std::vector<Node *> &starts)
{
    std::vector<bool> seen(graph.idLimit());
    std::vector<Node *> found;
    const auto visit = [&](Node *next) {
        if (!seen[next->id])
            found.push_back(next);
        seen[next->id] = true;
    };
    std::ranges::for_each(starts, visit);
    for (size_t i = 0; i < found.size(); ++i) {
        const Node &current = *found[i];
        for (const Value &input : current.inputs)
            visit(input.node);
        std::ranges::for_each(current.controlInputs, visit);
        for (const Region *region : current.regions) {
            std::ranges::for_each(region->nodes, visit);
            for (const Value &result : region->results)
                visit(result.node);
        }
    }
    return found;
}

bool takesResource(const Node *node)
{
    return roleOf(*node) == Role::Plain
           && ((node->signature && std::ranges::any_of(node->signature->inputs, &ArgumentSignature::isRef))
               || std::ranges::any_of(node->inputs, [](Value input) { return input.type().dtype == DType::Resource; }));
}

} // namespace switchyard
