#include "core/ops/node_factory.h"

#include "core/ops/signatures.h"

namespace switchyard {
namespace {

/// A node with no inputs whose one output has this type.
Node &makeSource(Graph &graph, Role role, std::string name, const ValueType &type)
{
    Node &node = graph.makeNode(OpId::parameter(), std::move(name));
    graph.dialect->setOp(graph, node, role);
    if (node.signature)
        node.attributes.set(node.signature->outputs[0].typeAttribute, type.dtype);
    node.outputs = {type};
    return node;
}

} // namespace

Node &makeNode(Graph &graph, OpKind kind, std::string name, const Values &inputs, Attributes attributes)
{
    Node &node = graph.makeNode(OpId::parameter(), std::move(name));
    graph.dialect->setOp(graph, node, kind);
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = std::move(attributes);
    if (isConditional(roleOf(node)) || isLoop(node))
        return node;
    if (node.signature)
        applySignature(node);
    else
        node.outputs.resize(1);
    return node;
}

Node &makeConstant(Graph &graph, std::string name, Tensor value)
{
    Node &node = makeSource(graph, Role::Constant, std::move(name), {value.dtype(), value.dims()});
    node.attributes.set("value", std::move(value));
    return node;
}

Node &makeIdentity(Graph &graph, std::string name, Value input)
{
    Node &node = makeNode(graph, Role::Identity, std::move(name), {input});
    node.outputs = {input.type()};
    return node;
}

Node &makeInput(Graph &graph, std::string name, const ValueType &type)
{
    Node &input = makeSource(graph, Role::Input, std::move(name), type);
    input.attributes.set("shape", type.shape);
    input.origins = {input.id};
    return input;
}

Value Dialect::appendUnusedHandle(Graph &, Region &, Value real) const
{
    throw Error({.node = real.node->name, .cause = "Its handle cannot leave its branch."});
}

void Dialect::chooseDefaultOutputs(Graph &) const
{
    throw Error("The graph has no outputs.", Remedy("Name the tensors that you want with {}.", Setting::Outputs));
}

} // namespace switchyard
