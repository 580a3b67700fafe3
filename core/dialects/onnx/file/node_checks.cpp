#include "core/dialects/onnx/file/node_checks.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/dialects/readers.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <set>
#include <unordered_set>
#include <utility>

namespace switchyard {
namespace {

using onnx::AttributeProto;

std::string kindName(int type)
{
    return absl::AsciiStrToLower(AttributeProto::AttributeType_Name(static_cast<AttributeProto::AttributeType>(type)));
}

/// An input that has an initializer is not fed.
int fedInputCount(const onnx::GraphProto &graph)
{
    std::unordered_set<std::string_view> initializers;
    for (const onnx::TensorProto &tensor : graph.initializer())
        initializers.insert(tensor.name());
    for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer())
        initializers.insert(sparse.values().name());
    return static_cast<int>(
        std::ranges::count_if(graph.input(), [&](const auto &input) { return !initializers.contains(input.name()); }));
}

class NodeCheck {
public:
    NodeCheck(const Node &node, const onnx::NodeProto &proto, const AttributeProtos &attributes)
        : m_node(node), m_op(node.op.name()), m_proto(proto), m_attributes(attributes)
    {
    }

    Diagnostics run()
    {
        const OnnxSignature *signature = findOnnxSignature(m_node.op);
        if (!signature) {
            checkOpset();
            return std::move(m_faults);
        }
        checkArguments(signature->inputs, "input", m_proto.input_size(),
                       [this](int index) { return bool(m_node.inputs[index]); });
        checkArguments(signature->outputs, "output", m_proto.output_size(),
                       [this](int index) { return !m_proto.output(index).empty(); });
        // ONNX Runtime takes each of a Constant's attributes in every opset.
        checkAttributes(isOnnxOp(m_node, "Constant") ? *findOnnxSignature(onnxOp(m_op, lastCheckedOpset)) : *signature);
        if (!m_faults.empty() || m_node.op.domain() != onnxDomain)
            return std::move(m_faults);
        if (m_op == "Constant" && m_attributes.size() != 1)
            add(fmt::format("A Constant needs one attribute, but has {}.", m_attributes.size()), "Give it one value.");
        else if (m_op == "If")
            checkIf();
        else if (m_op == "Loop")
            checkLoop();
        else if (m_op == "Scan")
            checkScan();
        return std::move(m_faults);
    }

private:
    void add(std::string cause, Remedy remedy)
    {
        m_faults.push_back({.cause = std::move(cause), .remedy = std::move(remedy)});
    }

    void checkOpset()
    {
        const int opset = m_node.op.version();
        if (const int nearest = nearestOpsetWith(m_node.op); nearest > opset)
            add(fmt::format("{} came with opset {}, and the model has opset {}.", m_op, nearest, opset),
                fmt::format("Export the model at opset {} or later.", nearest));
        else if (nearest > 0)
            add(fmt::format("{} went after opset {}, and the model has opset {}.", m_op, nearest, opset),
                fmt::format("Use the op that replaced it, or export the model at opset {} or earlier.", nearest));
    }

    template <class IsGiven>
    void checkArguments(const OnnxArguments &arguments, std::string_view side, int count, IsGiven isGiven)
    {
        if (count < arguments.least || count > arguments.most) {
            std::vector<std::string> names;
            for (const OnnxArgument &argument : arguments.all)
                names.push_back(argument.name);
            const std::string wanted = arguments.most == INT_MAX ? "at least " + counted(arguments.least, side)
                                       : arguments.least == arguments.most
                                           ? counted(arguments.most, side)
                                           : fmt::format("{} to {} {}s", arguments.least, arguments.most, side);
            return add(
                fmt::format("{} has {} in opset {}, but this node has {}.", m_op, wanted, m_node.op.version(), count),
                names.empty() ? "Remove them." : fmt::format("Give it {}.", quotedList(names, names.size())));
        }
        for (int index = 0; index < count; ++index) {
            if (const OnnxArgument &argument = *arguments.at(index);
                argument.form == OnnxArgument::Form::Single && !isGiven(index))
                add(fmt::format("{} needs the {} '{}', which is left out.", m_op, side, argument.name), "Name it.");
        }
    }

    void checkAttributes(const OnnxSignature &signature)
    {
        if (std::cmp_less(m_attributes.size(), m_proto.attribute_size()))
            checkRepeatedAttributes();
        for (const auto &[name, attribute] : m_attributes) {
            const auto declared = signature.attributes.find(name);
            if (declared != signature.attributes.end())
                checkKind(name, *attribute, declared->second);
            else if (!signature.takesAnyAttribute && !name.starts_with("__"))
                add(fmt::format("{} has no attribute '{}' in opset {}.", m_op, name, m_node.op.version()),
                    remedyForAttribute(name, signature));
        }
        for (const std::string &name : signature.requiredAttributes) {
            if (!m_attributes.contains(name))
                add(fmt::format("{} needs the attribute '{}'.", m_op, name),
                    fmt::format("Add it, with a value of kind {}.", kindName(signature.attributes.at(name))));
        }
    }

    void checkRepeatedAttributes()
    {
        std::set<std::string_view> seen;
        for (const AttributeProto &attribute : m_proto.attribute()) {
            if (!seen.insert(attribute.name()).second)
                add(fmt::format("It has the attribute '{}' twice.", attribute.name()), "Remove one of them.");
        }
    }

    void checkKind(std::string_view name, const AttributeProto &attribute, int wanted)
    {
        // The first files did not say what kind an attribute is of.
        if (attribute.type() != AttributeProto::UNDEFINED && attribute.type() != wanted)
            add(fmt::format("The attribute '{}' of {} must be of kind {}, not {}.", name, m_op, kindName(wanted),
                            kindName(attribute.type())),
                "Correct its value.");
        else if ((wanted == AttributeProto::GRAPH && !attribute.has_g())
                 || (wanted == AttributeProto::TENSOR && !attribute.has_t()))
            add(fmt::format("{} needs a {} in the attribute '{}'.", m_op, kindName(wanted), name), exportAgain);
    }

    /// Many attributes became inputs in some opset, and raising a model's opset by hand leaves them behind.
    static std::string remedyForAttribute(std::string_view name, const OnnxSignature &signature)
    {
        if (std::ranges::count(signature.inputs.all, name, &OnnxArgument::name) > 0)
            return "Give it as an input, or convert the model with onnx.version_converter.";
        std::vector<std::string> names;
        for (const auto &declared : signature.attributes)
            names.push_back(declared.first);
        const std::string nearest = nearestName(name, names);
        return nearest.empty() ? "Remove it." : fmt::format("Did you mean '{}'?", nearest);
    }

    void checkSubgraph(std::string_view name, int inputs, int outputs, std::string_view layout)
    {
        const onnx::GraphProto &graph = m_attributes.at(name)->g();
        if (const int fed = fedInputCount(graph); fed != inputs)
            add(fmt::format("Its {} must take {}, but takes {}.", name, counted(inputs, "input"), fed),
                std::string(layout));
        if (graph.output_size() != outputs)
            add(fmt::format("Its {} must give {}, but gives {}.", name, counted(outputs, "output"),
                            graph.output_size()),
                std::string(layout));
    }

    void checkIf()
    {
        for (const char *branch : {"then_branch", "else_branch"})
            checkSubgraph(branch, 0, m_proto.output_size(), "A branch takes nothing, and gives each output of the If.");
    }

    void checkCarried(int firstInput, int carriedCount)
    {
        if (std::find(m_node.inputs.begin() + firstInput, m_node.inputs.end(), Value()) != m_node.inputs.end())
            add("One of the values that it passes to its body is left out.", "Name it.");
        if (carriedCount > m_proto.output_size())
            add(fmt::format("It carries {}, but has {}.", counted(carriedCount, "value"),
                            counted(m_proto.output_size(), "output")),
                "Give it an output for each.");
    }

    void checkLoop()
    {
        checkCarried(2, m_proto.input_size() - 2);
        checkSubgraph("body", m_proto.input_size(), m_proto.output_size() + 1,
                      "A body takes the iteration, the condition and each carried value. It gives the condition, then "
                      "each output of the Loop.");
    }

    void checkScan()
    {
        if (m_node.op.version() < 9)
            throw Error("The Scan of opset 8 is not supported.",
                        "Export the model at opset 9 or later. onnx.version_converter.convert_version(model, 9) also "
                        "upgrades it, but takes the batch axis off the Scan's inputs and outputs.");
        const int64_t scanned = m_attributes.at("num_scan_inputs")->i();
        if (scanned < 1 || scanned > m_proto.input_size())
            return add(fmt::format("It scans {} of its {}.", scanned, counted(m_proto.input_size(), "input")),
                       "Correct 'num_scan_inputs'.");
        checkCarried(0, m_proto.input_size() - static_cast<int>(scanned));
        checkSubgraph("body", m_proto.input_size(), m_proto.output_size(),
                      "A body has an input for each input of the Scan, and an output for each output.");
    }

    const Node &m_node;
    const std::string &m_op;
    const onnx::NodeProto &m_proto;
    const AttributeProtos &m_attributes;
    Diagnostics m_faults;
};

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

Diagnostics checkNode(const Node &node, const onnx::NodeProto &proto, const AttributeProtos &attributes)
{
    return NodeCheck(node, proto, attributes).run();
}

void completeConstant(Node &constant)
{
    if (const Tensor value =
            constant.attributes.empty() ? Tensor() : tensorOfConstant(constant.attributes.begin()->second)) {
        constant.outputs = {{.dtype = value.dtype(), .shape = value.dims()}};
        constant.attributes = {{"value", value}};
    }
}

} // namespace switchyard
