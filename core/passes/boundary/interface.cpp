#include "core/passes/boundary/interface.h"

#include "core/analysis/liveness.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <set>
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
    for (const std::string &name : fullTensorNames(graph, names)) {
        if (!std::ranges::count(distinct, name))
            results.push_back(findTensor(graph, distinct.emplace_back(name)));
    }
    for (size_t i = 0; i < results.size(); ++i)
        results[i] = exportedToRoot(results[i], distinct[i]);
    graph.root().results = std::move(results);
    graph.outputNames = std::move(distinct);
}

void pinShape(GraphInput &input, const NamedShape &shape)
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
    for (size_t axis = 0; axis < shape.names.size(); ++axis) {
        input.dimensionNames.resize(shape.names.size());
        if (!shape.names[axis].empty())
            input.dimensionNames[axis] = shape.names[axis];
    }
}

void limitDimensions(Graph &graph, const DimensionRanges &ranges)
{
    std::set<std::string> found;
    const std::vector<std::string> open = openDimensionNames(graph);
    for (GraphInput &input : graph.inputs) {
        Dims dims = input.node->outputs[0].shape.dims();
        for (int axis = 0; axis < std::ssize(dims); ++axis) {
            const auto named = ranges.find(dimensionName(input, axis));
            if (named == ranges.end())
                continue;
            const auto &[name, range] = *named;
            found.insert(name);
            if (dims[axis] != unknownDim && (dims[axis] < range.lowest || dims[axis] > range.highest))
                throw Error({.node = input.name,
                             .cause = fmt::format("Its dimension '{}' is {}, so it cannot be {}.", name, dims[axis],
                                                  rangeText(range)),
                             .remedy = Remedy("Make {} agree with its shape.", {Setting::Dimension, {name}, "N"})});
            if (range.lowest == range.highest)
                dims[axis] = range.lowest;
            else if (dims[axis] == unknownDim)
                graph.dimensionBounds[name] = range;
        }
        if (dims != input.node->outputs[0].shape.dims())
            pinShape(input, dims);
    }
    for (const auto &[name, range] : ranges) {
        if (!found.contains(name))
            throw Error(fmt::format("No input has a dimension named '{}'.", name),
                        (open.empty() ? "" : "The open ones are " + quotedList(open, 12) + ". ")
                            + Remedy("To name one, write it as in {}.", {Setting::Shape, {"INPUT"}, "batch,?,3"}));
    }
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
