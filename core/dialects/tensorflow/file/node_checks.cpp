#include "core/dialects/tensorflow/file/node_checks.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// As TensorFlow spells them, in the order of Attribute's alternatives.
constexpr std::string_view attributeKinds[] = {
    "bool",      "int",         "float",        "string",     "type",        "shape",        "tensor", "list(bool)",
    "list(int)", "list(float)", "list(string)", "list(type)", "list(shape)", "list(tensor)", "func"};
static_assert(std::size(attributeKinds) == std::variant_size_v<Attribute>);

void completeConstant(Node &node)
{
    const Tensor *value = constantOf(node);
    if (!value) {
        node.attribute<OpaqueAttribute>("value");
        return;
    }
    const DType dtype = value->dtype();
    if (const DType declared = node.attributeOr("dtype", dtype); declared != dtype)
        throw Error(fmt::format("Its dtype is {}, but its value is {}.", dtypeName(declared), dtypeName(dtype)),
                    "Make them the same.");
    node.attributes.set("dtype", dtype);
}

/// Returns whether every input has a dtype afterwards.
bool learnInputDTypes(const Node &node)
{
    bool allKnown = true;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (node.inputs[i].type().dtype != DType::Unknown)
            continue;
        const auto [argument, offset] = placeOfInput(node, i);
        if (!argument->typeListAttribute.empty())
            learnDType(node.inputs[i], node.attribute<std::vector<DType>>(argument->typeListAttribute).at(offset));
        else
            learnDType(node.inputs[i], node.attributeOr(argument->typeAttribute, argument->dtype));
        allKnown = allKnown && node.inputs[i].type().dtype != DType::Unknown;
    }
    return allKnown;
}

} // namespace

void learnDType(Value value, DType dtype)
{
    DType &known = value.node->outputs[value.index].dtype;
    if (known == DType::Unknown)
        known = dtype;
}

void completeNode(Node &node)
{
    if (roleOf(node) == Role::Constant)
        completeConstant(node);
    applySignature(node);
    if (!learnInputDTypes(node))
        return;
    for (int i = 0; i < node.outputCount(); ++i) {
        if (node.outputs[i].dtype != DType::Unknown)
            continue;
        const std::string &missing = placeOfOutput(node, i).argument->typeAttribute;
        throw Error(fmt::format("{} needs the attribute '{}'.", node.op.name(), missing),
                    fmt::format("Add it, as in: attr {{ key: \"{}\" value {{ type: DT_FLOAT }} }}", missing));
    }
}

bool completeDespiteDTypes(Node &node)
{
    Node untyped(0, OpId::parameter());
    untyped.outputs.resize(1);
    const auto inputs = node.inputs;
    std::ranges::fill(node.inputs, untyped.output());
    bool fits = !inputs.empty();
    try {
        applySignature(node);
    } catch (const Error &) {
        fits = false;
    }
    node.inputs = inputs;
    return fits;
}

bool isOfKind(const Attribute &attribute, std::string_view kind)
{
    return attributeKinds[attribute.index()] == kind || (isEmptyList(attribute) && kind.starts_with("list("));
}

Diagnostics checkAttributes(const Node &node)
{
    std::vector<std::string> names;
    for (const AttributeSignature &declared : node.signature->attributes) {
        names.push_back(declared.name);
        const Attribute *given = node.attributes.find(declared.name);
        if (given && !isOfKind(*given, declared.type) && !std::holds_alternative<OpaqueAttribute>(*given))
            throw Error(fmt::format("The attribute '{}' of {} must be of kind {}, not {}.", declared.name,
                                    node.op.name(), declared.type, attributeKinds[given->index()]),
                        "Correct its value.");
        const bool mayBeElsewhere =
            declared.type.find("type") != std::string::npos || declared.type.find("func") != std::string::npos;
        if (!given && declared.required && !mayBeElsewhere)
            throw Error(fmt::format("{} needs the attribute '{}'.", node.op.name(), declared.name),
                        fmt::format("Add it, with a value of kind {}.", declared.type));
    }
    Diagnostics warnings;
    for (const auto &[name, value] : node.attributes) {
        if (!name.starts_with('_') && std::ranges::find(names, name) == names.end())
            warnings.push_back(
                {.node = node.name,
                 .cause = fmt::format("{} has no attribute '{}', so it has no effect.", node.op.name(), name),
                 .remedy = suggestion(name, names, "Remove it.")});
    }
    return warnings;
}

Diagnostic unknownOpWarning(const Node &node)
{
    const std::string guess = suggestion(node.op.name(), signatureNames(), "");
    return {.node = node.name,
            .cause =
                fmt::format("The op '{}' is not one of TensorFlow's own, so it is kept as it is but cannot be run.",
                            node.op.name()),
            .remedy = (guess.empty() ? "" : guess + " ")
                      + Remedy("If it is a custom op, give its signature with {}.", Setting::OpDefinitions)};
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates, std::string otherwise)
{
    const std::string nearest = nearestName(name, candidates);
    return nearest.empty() ? std::move(otherwise) : fmt::format("Did you mean '{}'?", nearest);
}

} // namespace switchyard
