#include "core/dialects/pytorch/file/node_writer.h"

#include "core/dialects/pytorch/ops/definitions.h"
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

void NodeWriter::keep(Node &node)
{
    if (std::vector<Node *> &kept = node.parent->controlResults; kept.empty() || kept.back() != &node)
        kept.push_back(&node);
}

void NodeWriter::refuse(Node &node, std::string cause, Remedy remedy)
{
    forgetDefinition(node);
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
