#include "core/passes/interface.h"

#include "core/formats/feeds.h"
#include "core/graph/graph_edit.h"
#include "core/graph/walk.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/parse_number.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>

#include <ranges>

namespace switchyard {
namespace {

/// "split:1" as "split" and 1.
std::pair<std::string, int> splitTensorName(const std::string &name)
{
    const size_t colon = name.rfind(':');
    const auto index = colon == std::string::npos ? std::nullopt : parseNumber<int>(name.substr(colon + 1));
    return index && *index >= 0 ? std::pair(name.substr(0, colon), *index) : std::pair(name, 0);
}

std::string suggestion(const std::string &name, const std::vector<std::string> &names, const std::string &otherwise)
{
    const std::string nearest = nearestName(splitTensorName(name).first, names);
    return nearest.empty() ? otherwise : "Did you mean '" + nearest + "'?";
}

[[noreturn]] void failUnknownTensor(const Graph &graph, const std::string &name)
{
    const std::string nodeName = splitTensorName(name).first;
    for (const Node *node : nodesWithin(graph.root())) {
        if (node->name == nodeName && node->parent->owner)
            throw Error(
                {.node = nodeName,
                 .cause = fmt::format("It lies inside '{}', not in the graph itself.", node->parent->owner->name),
                 .remedy = "Choose one of that node's outputs, or follow it with trace --watch."});
    }
    std::vector<std::string> names = graph.outputNames;
    for (const Node *node : graph.root().nodes) {
        for (int i = 0; i < node->outputCount(); ++i)
            names.push_back(node->output(i).name());
    }
    throw Error(fmt::format("The model has no tensor named '{}'.", name),
                suggestion(name, names, "switchyard info lists its outputs."));
}

Shape parseShape(const std::string &text)
{
    std::string list = text;
    std::erase_if(list, [](char letter) { return std::string_view("[]() ").find(letter) != std::string_view::npos; });
    Dims dims;
    for (const auto part : std::views::split(list, ',')) {
        const std::string_view word(part.begin(), part.end());
        const std::optional<int64_t> dim = word == "?" || word == "None" ? unknownDim : parseNumber<int64_t>(word);
        if (!dim || *dim < unknownDim)
            throw Error(fmt::format("'{}' is not a shape.", text), "Write it as 1,?,3, with ? for an open dimension.");
        dims.push_back(*dim);
    }
    return dims;
}

void cutComputedDefault(Node &input)
{
    if (input.op.name() != "PlaceholderWithDefault" || constantOf(*input.inputs[0].node))
        return;
    setTensorFlowOp(input, "Placeholder");
    input.inputs.clear();
}

} // namespace

Node &makeInput(Graph &graph, const std::string &name, const ValueType &type)
{
    Node &input = graph.dialect == Dialect::Onnx
                      ? graph.makeNode({ownDomain, "Input"}, name)
                      : makeTensorFlowNode(graph, "Placeholder", name, {}, {{"dtype", type.dtype}});
    input.attributes.set("shape", type.shape);
    input.outputs = {type};
    input.origins = {input.id};
    return input;
}

bool spellSameTensor(const std::string &a, const std::string &b)
{
    return splitTensorName(a) == splitTensorName(b);
}

Value findTensor(const Graph &graph, const std::string &name)
{
    for (size_t i = 0; i < graph.outputNames.size(); ++i) {
        if (spellSameTensor(graph.outputNames[i], name))
            return graph.root().results[i];
    }
    for (const Node *node : graph.root().nodes) {
        const auto named = std::ranges::find(node->outputNames, name);
        if (named != node->outputNames.end() && !name.empty())
            return node->output(static_cast<int>(named - node->outputNames.begin()));
    }
    const auto [nodeName, index] = splitTensorName(name);
    for (const Node *node : graph.root().nodes) {
        if (index == 0 && !nodeName.empty() && !node->outputNames.empty() && node->outputNames[0] == nodeName)
            return node->output();
        if (node->name != nodeName && node->name != name)
            continue;
        if (index >= node->outputCount())
            throw Error(
                {.node = nodeName,
                 .cause = fmt::format("It has {}, so there is no '{}'.", counted(node->outputCount(), "output"), name),
                 .remedy = node->outputs.empty() ? "Choose a node that gives a value." : "Count them from 0."});
        return node->output(index);
    }
    failUnknownTensor(graph, name);
}

GraphInput &findInput(Graph &graph, const std::string &name)
{
    if (const GraphInput *input = inputNamed(graph, name))
        return graph.inputs[input - graph.inputs.data()];
    std::vector<std::string> names;
    for (const GraphInput &input : graph.inputs)
        names.push_back(input.name);
    for (const Node *node : graph.root().nodes) {
        if (spellSameTensor(node->name, name))
            throw Error({.node = node->name,
                         .cause = fmt::format("It is a {}, not an input.", node->op.name()),
                         .remedy = fmt::format("Add --inputs {} to make it one.", name)});
    }
    throw Error(fmt::format("The model has no input named '{}'.", name),
                suggestion(name, names, names.empty() ? "It has no inputs." : "It has " + quotedList(names) + "."));
}

void chooseOutputs(Graph &graph, const std::vector<std::string> &names)
{
    Values results;
    std::vector<std::string> distinct;
    for (const std::string &name : names) {
        if (!std::ranges::count(distinct, name))
            results.push_back(findTensor(graph, distinct.emplace_back(name)));
    }
    graph.root().results = std::move(results);
    graph.outputNames = std::move(distinct);
}

void cutAtInputs(Graph &graph, const std::vector<std::string> &names, Diagnostics &warnings)
{
    GraphEdit edit(graph);
    for (const std::string &name : names) {
        const auto isNamed = [&name](const GraphInput &input) { return spellSameTensor(input.name, name); };
        const auto known = std::ranges::find_if(graph.inputs, isNamed);
        const Value value = known == graph.inputs.end() ? findTensor(graph, name) : known->node->output();
        if (roleOf(*value.node) == Role::Input)
            cutComputedDefault(*value.node);
        if (roleOf(*value.node) == Role::Input || edit.resolve(value) != value)
            continue;
        if (value.type().dtype == DType::Unknown || isHandle(value.type().dtype))
            throw Error({.node = value.node->name,
                         .cause = fmt::format("An input cannot have its dtype, {}.", dtypeName(value.type().dtype)),
                         .remedy = "Cut the graph at a plain tensor."});
        std::string inputName = value.name();
        if (graph.dialect == Dialect::TensorFlow && value.index > 0) {
            std::ranges::replace(inputName, ':', '_');
            warnings.push_back({.node = value.node->name,
                                .cause = fmt::format("An input has one output, so '{}' is now '{}'.", name, inputName),
                                .remedy = "Feed it by that name."});
        }
        Node &input = edit.insertBefore(*value.node, makeInput(graph, inputName, value.type()));
        edit.replace(value, input.output());
        graph.inputs.push_back({inputName, &input});
    }
    edit.commit();
}

void pinShape(GraphInput &input, const std::string &text)
{
    Node &node = *input.node;
    const Shape declared = node.outputs[0].shape;
    const std::optional<Shape> both = bothShapes(declared, parseShape(text));
    if (!both)
        throw Error({.node = node.name,
                     .cause = fmt::format("The model declares the shape {}, which {} does not fit.", toString(declared),
                                          toString(parseShape(text))),
                     .remedy = "Pin only the dimensions that are open."});
    node.attributes.set("shape", *both);
    node.outputs[0].shape = *both;
}

void applyPins(Graph &graph, PassReport &report)
{
    GraphEdit edit(graph);
    for (const GraphInput &input : graph.inputs) {
        if (!input.pinned)
            continue;
        Node &constant = makeConstant(graph, input.node->name, input.pinned);
        edit.replaceNode(*input.node, constant);
        report.rewrites.push_back({.kind = RewriteKind::PinnedInput,
                                   .subject = input.name,
                                   .summary = summarize(input.pinned),
                                   .reason = "It was pinned to " + summarize(input.pinned) + ".",
                                   .removed = {input.node->id},
                                   .added = {constant.id}});
    }
    std::erase_if(graph.inputs, [](const GraphInput &input) { return bool(input.pinned); });
    edit.commit();
}

} // namespace switchyard
