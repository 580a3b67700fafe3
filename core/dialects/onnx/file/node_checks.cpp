#include "core/dialects/onnx/file/node_checks.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/readers.h"
#include "core/io/node_order.h"
#include "core/ops/control_flow.h"

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

namespace switchyard {
namespace {

/// Adds the names that a node reads, and those that its subgraphs take from outside.
void addUsedNames(const onnx::NodeProto &node, std::vector<std::string_view> &names)
{
    names.insert(names.end(), node.input().begin(), node.input().end());
    for (const onnx::AttributeProto &attribute : node.attribute()) {
        for (const onnx::GraphProto *graph : graphsIn(attribute)) {
            std::vector<std::string_view> used;
            std::unordered_set<std::string_view> own;
            for (const auto &input : graph->input())
                own.insert(input.name());
            for (const auto &initializer : graph->initializer())
                own.insert(initializer.name());
            for (const onnx::NodeProto &inner : graph->node()) {
                addUsedNames(inner, used);
                own.insert(inner.output().begin(), inner.output().end());
            }
            for (const auto &output : graph->output())
                used.push_back(output.name());
            std::ranges::copy_if(used, std::back_inserter(names),
                                 [&own](std::string_view name) { return own.insert(name).second; });
        }
    }
}

/// The tensor that one of Constant's other attributes stands for; none if it is not such an attribute.
Tensor tensorOfConstant(const Attribute &attribute)
{
    if (const auto *value = std::get_if<int64_t>(&attribute))
        return Tensor::scalar(*value);
    if (const auto *value = std::get_if<float>(&attribute))
        return Tensor::scalar(*value);
    if (const auto *value = std::get_if<std::string>(&attribute))
        return Tensor::scalar(*value);
    if (const auto *values = std::get_if<Ints>(&attribute))
        return Tensor::of({std::ssize(*values)}, *values);
    if (const auto *values = std::get_if<std::vector<float>>(&attribute))
        return Tensor::of({std::ssize(*values)}, *values);
    if (const auto *values = std::get_if<std::vector<std::string>>(&attribute))
        return Tensor::of({std::ssize(*values)}, *values);
    return std::holds_alternative<Tensor>(attribute) ? std::get<Tensor>(attribute) : Tensor();
}

void completeConstant(Node &node)
{
    if (std::ranges::distance(node.attributes) != 1 || node.outputCount() != 1 || !node.inputs.empty())
        throw Error("A Constant needs one attribute and one output.", exportAgain);
    if (const Tensor value = tensorOfConstant(node.attributes.begin()->second)) {
        node.outputs = {{.dtype = value.dtype(), .shape = value.dims()}};
        node.attributes = {{"value", value}};
    }
}

} // namespace

std::vector<const onnx::GraphProto *> graphsIn(const onnx::AttributeProto &attribute)
{
    if (attribute.has_g())
        return {&attribute.g()};
    return {attribute.graphs().pointer_begin(), attribute.graphs().pointer_end()};
}

std::string nameOf(const onnx::NodeProto &node)
{
    const auto named = std::ranges::find_if_not(node.output(), &std::string::empty);
    return !node.name().empty() ? node.name() : named != node.output().end() ? *named : node.op_type();
}

std::vector<int> sortedNodes(const NodeProtos &nodes)
{
    std::unordered_map<std::string_view, int> producers;
    for (int index = 0; index < nodes.size(); ++index) {
        for (const std::string &output : nodes[index].output())
            producers.try_emplace(output, index);
    }
    producers.erase("");
    Dependencies dependencies;
    for (const onnx::NodeProto &node : nodes) {
        dependencies.addNode();
        std::vector<std::string_view> used;
        addUsedNames(node, used);
        for (const std::string_view name : used) {
            if (const auto found = producers.find(name); found != producers.end())
                dependencies.addSource(found->second);
        }
    }
    return dependencies.sorted([&nodes](int index) { return nameOf(nodes[index]); }, "Write the cycle as a Loop.");
}

void completeOnnxNode(Node &node)
{
    if (node.op.domain() == onnxDomain && node.op.version() > lastCheckedOpset)
        return;
    if (isOnnxOp(node, "Constant"))
        completeConstant(node);
    if ((isOnnxOp(node, "If") || isOnnxOp(node, "Identity")) && node.inputs.size() != 1)
        throw Error(node.op.name() + " needs one input.", exportAgain);
    if (isOnnxOp(node, "Identity") && node.outputCount() != 1)
        throw Error("Identity needs one output.", exportAgain);
    if (isOnnxOp(node, "Scan")) {
        if (node.op.version() < 9)
            throw Error("The Scan of opset 8 is not supported.",
                        "Convert the model to a later opset with onnx.version_converter.");
        const int64_t scanned = node.attribute<int64_t>("num_scan_inputs");
        if (scanned < 1 || scanned > std::ssize(node.inputs) || std::ranges::count(node.inputs, Value()) > 0)
            throw Error("Scan lacks some of its inputs.", exportAgain);
    }
}

void checkBodyInputs(const Node &loop)
{
    const LoopForm form = loopForm(loop);
    if (form.body->parameters.size() != loop.inputs.size())
        throw Error("It has not as many inputs as its body has.", exportAgain);
    for (size_t i = form.firstInput; i < loop.inputs.size(); ++i) {
        const Node &parameter = *form.body->parameters[i];
        if (loop.inputs[i])
            checkDeclaredDType(parameter.name, parameter.outputs[0].dtype, loop.inputs[i].type().dtype);
    }
}

void checkDeclaredDType(const std::string &name, DType declared, DType actual)
{
    const auto isPlain = [](DType dtype) { return dtype != DType::Unknown && !isHandle(dtype); };
    if (isPlain(declared) && isPlain(actual) && declared != actual)
        throw Error(
            fmt::format("'{}' is declared as {}, but its value is {}.", name, dtypeName(declared), dtypeName(actual)),
            "Give both the same type in the model, or put a Cast between them.");
}

} // namespace switchyard
