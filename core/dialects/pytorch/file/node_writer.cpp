#include "core/dialects/pytorch/file/node_writer.h"

#include "core/dialects/pytorch/ops/definitions.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/support/ranges.h"

namespace switchyard::pytorch {

Node &NodeWriter::adopt(Node &node)
{
    node.name = m_names.fresh(place.prefix + node.name);
    node.origins = {node.id};
    m_details.ofNodes[node.id] = place.metadata;
    return node;
}

Node &NodeWriter::append(Node &node)
{
    place.region->append(adopt(node));
    return node;
}

Value NodeWriter::constant(const std::string &name, Tensor value)
{
    return append(makeConstant(graph(), name, std::move(value))).output();
}

Node &NodeWriter::make(OpId op, const std::string &name, const std::vector<Input> &inputs, Attributes attributes,
                       std::vector<ValueType> outputs)
{
    Node &node = graph().makeNode(op, name);
    std::vector<std::string> arguments;
    for (const Input &input : inputs) {
        node.inputs.push_back(input.value);
        arguments.push_back(input.isNumber ? numberMark + input.argument : input.argument);
    }
    std::vector<Shape> shapes = transformed(outputs, &ValueType::shape);
    shapes.push_back(!inputs.empty() && inputs[0].value ? inputs[0].value.type().shape : Shape());
    node.attributes = std::move(attributes);
    node.attributes.set(argumentsAttribute, std::move(arguments));
    node.attributes.set(shapesAttribute, std::move(shapes));
    node.outputs = std::move(outputs);
    withdrawFalseMeaning(node);
    return node;
}

Value NodeWriter::apply(std::string_view op, const std::string &name, const std::vector<Input> &inputs,
                        ValueType output)
{
    return append(make({atenDomain, op}, name, inputs, {}, {std::move(output)})).output();
}

Value NodeWriter::draw(std::string_view drawer, const std::string &name, std::vector<Input> inputs,
                       const ValueType &result)
{
    const std::string sizing = inputs[0].argument;
    std::erase_if(inputs, [&sizing](const Input &input) { return input.argument != sizing; });
    const bool isLike = sizing == "self";
    for (Input &input : inputs)
        input.argument = "size";
    const Value like =
        isLike ? inputs[0].value : apply("zeros", name + "/like", inputs, {DType::Float32, result.shape});
    const Node &shape = append(makeTensorFlowNode(graph(), "Shape", name + "/shape", {like}));
    const DType dtype = isFloat(result.dtype) ? result.dtype : DType::Float64;
    return append(makeTensorFlowNode(graph(), drawer, name + "/draws", {shape.output()}, {{"dtype", dtype}})).output();
}

void NodeWriter::keep(Node &node)
{
    if (std::vector<Node *> &kept = node.parent->controlResults; kept.empty() || kept.back() != &node)
        kept.push_back(&node);
}

void NodeWriter::keepUnreadSuspects()
{
    std::vector<bool> isNeeded(graph().idLimit());
    std::vector<const Node *> pending;
    const auto need = [&](const Node *node) {
        if (node && !isNeeded[node->id]) {
            isNeeded[node->id] = true;
            pending.push_back(node);
        }
    };
    const auto needResultsOf = [&](const Region *region) {
        std::ranges::for_each(region->results, need, &Value::node);
        std::ranges::for_each(region->controlResults, need);
    };
    for (needResultsOf(&graph().root()); !pending.empty();) {
        const Node &node = *takeLast(pending);
        std::ranges::for_each(node.inputs, need, &Value::node);
        std::ranges::for_each(node.regions, needResultsOf);
    }
    for (Node *suspect : m_suspects) {
        for (Node *node = isNeeded[suspect->id] ? nullptr : suspect; node; node = node->parent->owner)
            keep(*node);
    }
}

void NodeWriter::refuse(Node &node, std::string cause, Remedy remedy)
{
    forgetDefinition(node);
    warn(node, std::move(cause), std::move(remedy));
}

void NodeWriter::warn(const Node &node, std::string cause, Remedy remedy)
{
    if (std::ranges::count(m_model.warnings, cause, &Diagnostic::cause) == 0)
        m_model.warnings.push_back({.node = node.name, .cause = std::move(cause), .remedy = std::move(remedy)});
}

std::vector<Input> inputsOf(const Node &node)
{
    std::vector<Input> inputs;
    for (const std::string &argument : node.attribute<std::vector<std::string>>(argumentsAttribute)) {
        const bool isNumber = argument.starts_with(numberMark);
        inputs.push_back({argument.substr(isNumber ? 1 : 0), node.inputs[inputs.size()], isNumber});
    }
    return inputs;
}

} // namespace switchyard::pytorch
