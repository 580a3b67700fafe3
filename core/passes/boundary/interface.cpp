#include "core/passes/boundary/interface.h"

#include "core/analysis/liveness.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

#include <utility>

namespace switchyard {
namespace {

/// Makes a value inside calls an output of each of them. A value in a branch or a loop is refused.
Value exportedToRoot(Value value, const std::string &name)
{
    while (Node *owner = value.node->parent->owner) {
        if (roleOf(*owner) != Role::Call)
            throw Error({.node = name,
                         .cause = fmt::format("It lies inside the {} '{}', so a run may give it no value, or many.",
                                              owner->op.name(), owner->name),
                         .remedy = Remedy("Follow it with {}.", {Setting::WatchBefore, {value.name()}})});
        value.node->parent->results.push_back(value);
        owner->outputs.push_back(value.type());
        if (!owner->outputNames.empty())
            owner->outputNames.emplace_back();
        value = owner->output(owner->outputCount() - 1);
    }
    return value;
}

} // namespace

void chooseOutputs(Graph &graph, const std::vector<std::string> &names)
{
    Values results;
    std::vector<std::string> distinct;
    for (const std::string &name : rejoinedAtCommas(graph, names)) {
        if (!std::ranges::count(distinct, name))
            results.push_back(findTensor(graph, distinct.emplace_back(name)));
    }
    for (size_t i = 0; i < results.size(); ++i)
        results[i] = exportedToRoot(results[i], distinct[i]);
    graph.root().results = std::move(results);
    graph.outputNames = std::move(distinct);
}

void pinShape(GraphInput &input, const Shape &shape)
{
    Node &node = *input.node;
    const Shape declared = node.outputs[0].shape;
    const std::optional<Shape> both = meetShapes(declared, shape);
    if (!both)
        throw Error({.node = node.name,
                     .cause = fmt::format("The model declares the shape {}, which {} does not fit.", toString(declared),
                                          toString(shape)),
                     .remedy = "Pin only the dimensions that are open."});
    node.attributes.set("shape", *both);
    node.outputs[0].shape = *both;
}

bool applyPins(Graph &graph, PassContext &context)
{
    PassReport &report = context.report;
    GraphEdit edit(graph);
    for (GraphInput &input : graph.inputs) {
        if (!input.pinned)
            continue;
        Node &pinned = *input.node;
        const bool staysDeclared = pinned.attributeOr(keptInputAttribute, false);
        Node &constant = makeConstant(graph, pinned.name + (staysDeclared ? "/pinned" : ""), input.pinned);
        report.add({.kind = RewriteKind::PinnedInput,
                    .subject = input.name,
                    .summary = summarize(input.pinned),
                    .reason = "It was pinned to " + summarize(input.pinned) + ".",
                    .removed = staysDeclared ? std::vector<NodeId>() : std::vector{pinned.id},
                    .added = {constant.id}});
        if (!staysDeclared) {
            edit.replaceNode(pinned, constant);
            continue;
        }
        edit.insertBefore(pinned, constant).controlInputs = std::exchange(pinned.controlInputs, {});
        edit.replace(pinned.output(), constant.output());
        edit.replaceControl(pinned, {&constant});
        input.pinned = {};
        report.warnings.push_back(
            {.node = input.name, .cause = "It stays an input, but is pinned, so what is fed to it has no effect."});
    }
    std::erase_if(graph.inputs, [](const GraphInput &input) { return bool(input.pinned); });
    return edit.commit();
}

} // namespace switchyard
