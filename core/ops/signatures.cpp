#include "core/ops/signatures.h"

#include "core/ops/dialect.h"
#include "core/support/text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

ArgumentPlace placeAmong(const Node &node, const std::vector<ArgumentSignature> &arguments, int index, int total)
{
    // A lone list is sized by the node, since passes do not keep the type lists of an If or a While current.
    const auto lists = std::ranges::count_if(arguments, &ArgumentSignature::isList);
    for (const ArgumentSignature &argument : arguments) {
        const int count = !argument.isList() ? 1
                          : lists == 1       ? std::max(0, total + 1 - static_cast<int>(arguments.size()))
                                             : tensorCount(node, argument);
        if (index < count)
            return {&argument, index};
        index -= count;
    }
    return {};
}

std::string labelOf(const Node &node, bool isOutput, int index)
{
    if (const auto [argument, offset] = isOutput ? placeOfOutput(node, index) : placeOfInput(node, index); argument)
        return argument->isList() ? fmt::format("{}[{}]", argument->name, offset) : argument->name;
    for (const Dialect *dialect : allDialects()) {
        if (std::string name = dialect->argumentName(node.op, isOutput, index); !name.empty())
            return name;
    }
    return std::to_string(index);
}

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

int tensorCount(const Node &node, const ArgumentSignature &argument)
{
    constexpr int64_t maxTensors = 1 << 20;
    if (!argument.typeListAttribute.empty())
        return static_cast<int>(node.attribute<std::vector<DType>>(argument.typeListAttribute).size());
    if (argument.countAttribute.empty())
        return 1;
    const int64_t count = node.attribute<int64_t>(argument.countAttribute);
    if (count < 0 || count > maxTensors)
        throw Error({.node = node.name,
                     .cause = fmt::format("The attribute '{}' cannot be {}.", argument.countAttribute, count),
                     .remedy = fmt::format("Set it to the number of tensors in '{}'.", argument.name)});
    return static_cast<int>(count);
}

ArgumentPlace placeOfInput(const Node &node, int index)
{
    if (!node.signature)
        return {};
    return placeAmong(node, node.signature->inputs, index, static_cast<int>(node.inputs.size()));
}

ArgumentPlace placeOfOutput(const Node &node, int index)
{
    return node.signature ? placeAmong(node, node.signature->outputs, index, node.outputCount()) : ArgumentPlace{};
}

std::string inputLabel(const Node &node, int index)
{
    const std::vector<std::string> names = absl::StrSplit(std::string(opOf(node).inputNames), ' ', absl::SkipEmpty());
    return index < std::ssize(names) ? names[index] : labelOf(node, false, index);
}

std::string outputLabel(const Node &node, int index)
{
    return labelOf(node, true, index);
}

} // namespace switchyard
