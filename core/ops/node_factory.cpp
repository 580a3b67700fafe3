#include "core/ops/node_factory.h"

#include "core/ops/op_limits.h"
#include "core/ops/signatures.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

const std::string &sizeAttribute(const ArgumentSignature &argument)
{
    return argument.countAttribute.empty() ? argument.typeListAttribute : argument.countAttribute;
}

/// The dtype that the attributes give to one tensor of an argument, if they give any.
DType declaredDType(const Node &node, const ArgumentSignature &argument, int offset)
{
    if (!argument.typeListAttribute.empty())
        return node.attribute<std::vector<DType>>(argument.typeListAttribute)[offset];
    return argument.typeAttribute.empty() ? argument.dtype : node.attributeOr(argument.typeAttribute, DType::Unknown);
}

/// How many inputs each argument takes. Lists that no attribute sizes share the rest, if they must be equally long.
SmallVector<int, 4> inputCounts(const Node &node)
{
    constexpr int open = -1;
    SmallVector<int, 4> counts;
    const ArgumentSignature *firstOpen = nullptr;
    int rest = static_cast<int>(node.inputs.size());
    int openCount = 0;
    for (const ArgumentSignature &argument : node.signature->inputs) {
        const bool isOpen = argument.isList() && !node.attributes.find(sizeAttribute(argument))
                            && (!firstOpen ? !node.findAttribute(sizeAttribute(argument))
                                           : sizeAttribute(argument) == sizeAttribute(*firstOpen));
        counts.push_back(isOpen ? open : tensorCount(node, argument));
        if (isOpen && openCount++ == 0)
            firstOpen = &argument;
        rest -= isOpen ? 0 : counts.back();
    }
    if (rest < 0 || (openCount == 0 ? rest : rest % openCount) != 0) {
        std::vector<std::string> names;
        for (const ArgumentSignature &argument : node.signature->inputs)
            names.push_back(argument.name);
        const int64_t wanted = std::ssize(node.inputs) - rest;
        throw Error({.node = node.name,
                     .cause = fmt::format("{} takes {}{} here, but has {}.", node.op.name(),
                                          openCount ? "at least " : "", counted(wanted, "input"), node.inputs.size()),
                     .remedy = names.empty() ? "Remove them, or write a control input as ^name."
                                             : fmt::format("Give it {}.", quotedList(names, names.size()))});
    }
    std::ranges::replace(counts, open, openCount ? rest / openCount : 0);
    return counts;
}

void inferAttributes(Node &node, const ArgumentSignature &argument, std::span<const Value> given)
{
    const auto isMissing = [&node](const std::string &name) { return !name.empty() && !node.attributes.find(name); };
    if (isMissing(argument.countAttribute) && !node.findAttribute(argument.countAttribute))
        node.attributes.set(argument.countAttribute, std::ssize(given));
    if (isMissing(argument.typeListAttribute) && !node.findAttribute(argument.typeListAttribute)) {
        std::vector<DType> dtypes;
        for (const Value &input : given)
            dtypes.push_back(input.type().dtype);
        node.attributes.set(argument.typeListAttribute, std::move(dtypes));
    }
    for (const Value &input : given) {
        // A default such as Tidx = int32 gives way to the input, but is not spelled out if they agree.
        const DType dtype = input.type().dtype;
        if (isMissing(argument.typeAttribute) && dtype != DType::Unknown && dtype != declaredDType(node, argument, 0))
            node.attributes.set(argument.typeAttribute, dtype);
    }
}

void checkDTypes(const Node &node, const ArgumentSignature &argument, std::span<const Value> given)
{
    for (int offset = 0; offset < std::ssize(given); ++offset) {
        const DType wanted = declaredDType(node, argument, offset);
        const DType actual = given[offset].type().dtype;
        if (wanted != DType::Unknown && actual != DType::Unknown && wanted != actual)
            throw Error(
                {.node = node.name,
                 .cause = fmt::format("The input '{}' of {} must be {}, but '{}' is {}.", argument.name, node.op.name(),
                                      dtypeName(wanted), given[offset].name(), dtypeName(actual)),
                 .remedy = "Connect a tensor of that type, or put a Cast between them."});
    }
}

/// What a pass adds has the meaning that we know, whatever the graph's opset.
OpId onnxOp(std::string_view name, const Graph &graph)
{
    return OpId::onnx(name, std::min(graph.opset, lastCheckedOpset));
}

} // namespace

void applySignature(Node &node)
{
    if (!node.signature)
        return;
    const SmallVector<int, 4> counts = inputCounts(node);
    for (const bool checking : {false, true}) {
        std::span<const Value> rest = node.inputs;
        for (size_t i = 0; i < counts.size(); ++i) {
            if (checking)
                checkDTypes(node, node.signature->inputs[i], rest.first(counts[i]));
            else
                inferAttributes(node, node.signature->inputs[i], rest.first(counts[i]));
            rest = rest.subspan(counts[i]);
        }
    }
    node.outputs.clear();
    for (const ArgumentSignature &argument : node.signature->outputs) {
        for (int offset = 0, count = tensorCount(node, argument); offset < count; ++offset)
            node.outputs.push_back({.dtype = declaredDType(node, argument, offset)});
    }
}

void setTensorFlowOp(Node &node, std::string_view opName)
{
    node.op = OpId::tensorFlow(opName);
    node.signature = findSignature(opName);
    SWITCHYARD_ASSERT(node.signature);
}

Node &makeControlNode(Graph &graph, std::string_view opName, std::string name)
{
    Node &node = graph.makeNode(OpId::parameter(), std::move(name));
    setTensorFlowOp(node, opName);
    return node;
}

Node &makeTensorFlowNode(Graph &graph, std::string_view opName, std::string name, const Values &inputs,
                         Attributes attributes)
{
    Node &node = makeControlNode(graph, opName, std::move(name));
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = std::move(attributes);
    applySignature(node);
    return node;
}

Node &makeConstant(Graph &graph, std::string name, Tensor value)
{
    const bool isOnnx = graph.dialect == Dialect::Onnx;
    Node &node = isOnnx ? graph.makeNode(onnxOp("Constant", graph), std::move(name))
                        : makeTensorFlowNode(graph, "Const", std::move(name), {}, {{"dtype", value.dtype()}});
    node.outputs = {{.dtype = value.dtype(), .shape = value.dims()}};
    node.attributes.set("value", std::move(value));
    return node;
}

Node &makeIdentity(Graph &graph, std::string name, Value input)
{
    const bool isOnnx = graph.dialect == Dialect::Onnx;
    Node &node = isOnnx ? graph.makeNode(onnxOp("Identity", graph), std::move(name))
                        : makeTensorFlowNode(graph, "Identity", std::move(name), {input});
    node.inputs = {input};
    node.outputs = {input.type()};
    return node;
}

} // namespace switchyard
