#include "core/passes/inner_inputs.h"

#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"

#include <functional>
#include <utility>

namespace switchyard {
namespace {

bool isPivot(const Node *node)
{
    while (roleOf(*node) == Role::Identity && node->inputs.size() == 1)
        node = node->inputs[0].node;
    // Waiting for the end of a cond or a loop does not put a node inside it.
    if (roleOf(*node) == Role::Merge)
        return std::ranges::any_of(node->inputs, [](Value input) { return roleOf(*input.node) == Role::Enter; });
    return isDataflowControl(roleOf(*node)) && roleOf(*node) != Role::Exit;
}

bool needsGuard(const Node &input)
{
    const auto hasPivot = [](const Node &node) { return std::ranges::any_of(node.controlInputs, isPivot); };
    if (input.inputs.empty())
        return hasPivot(input);
    const Node &fallback = *input.inputs[0].node;
    return constantOf(fallback) && (hasPivot(input) || hasPivot(fallback));
}

/// Returns the Identity that waits in the input's place.
Node &splitOffGuard(Graph &graph, GraphEdit &edit, Node &input)
{
    Node &guard = edit.insertAfter(input, makeIdentity(graph, input.name + "/guard", input.output()));
    guard.controlInputs = std::exchange(input.controlInputs, {});
    if (input.inputs.empty())
        return guard;
    const Node &fallback = *input.inputs[0].node;
    for (Node *control : fallback.controlInputs) {
        if (std::ranges::count(guard.controlInputs, control) == 0)
            guard.controlInputs.push_back(control);
    }
    Node &copy = makeConstant(graph, input.name + "/default", *constantOf(fallback));
    input.inputs[0] = edit.insertBefore(input, copy).output();
    return guard;
}

} // namespace

void liftInputs(Graph &graph)
{
    GraphEdit edit(graph);
    std::vector<std::pair<Node *, Node *>> guards;
    for (const GraphInput &input : graph.inputs) {
        Node &node = *input.node;
        if (node.inputs.empty())
            std::erase_if(node.controlInputs, std::not_fn(isPivot));
        if (needsGuard(node)) {
            Node &guard = splitOffGuard(graph, edit, node);
            edit.replace(node.output(), guard.output());
            edit.replaceControl(node, {&guard});
            guards.emplace_back(&guard, &node);
        }
    }
    edit.commit();
    // The edit has redirected these too.
    for (const auto &[guard, input] : guards)
        guard->inputs[0] = input->output();
}

void retireInnerInputs(Graph &graph, Diagnostics &warnings)
{
    std::erase_if(graph.inputs, [&](const GraphInput &input) {
        if (input.node->parent == &graph.root())
            return false;
        warnings.push_back({.node = input.node->name,
                            .cause = "Its default is computed inside a cond or a loop, so the result always uses that "
                                     "default, and it cannot be fed.",
                            .remedy = "Name it in --inputs to make it an input that must be fed."});
        return true;
    });
}

} // namespace switchyard
