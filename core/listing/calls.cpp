#include "core/listing/calls.h"

#include "core/ops/op.h"
#include "core/support/overloaded.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace switchyard::listing {
namespace {

std::string spellAttribute(const Attribute &attribute)
{
    constexpr size_t maxLength = 40;
    return std::visit(
        Overloaded{[](bool value) -> std::string { return value ? "True" : "False"; },
                   [](const std::string &value) { return '"' + shortened(printable(value), maxLength) + '"'; },
                   [](const Tensor &value) { return spellLiteral(value).text; },
                   [&](const auto &) { return shortened(printable(toString(attribute)), maxLength); }},
        attribute);
}

} // namespace

Spelling spellNode(const Node &node, const SpellOperand &spell)
{
    if (std::optional<Spelling> special = spellOperator(node, spell))
        return *special;
    if (opOf(node).meaning == Meaning::Cast && node.outputs[0].dtype != DType::Unknown)
        return {dtypeName(node.outputs[0].dtype) + "(" + spell(node.inputs[0]).text + ")"};
    std::string arguments;
    const auto add = [&arguments](const std::string &argument) {
        arguments += (arguments.empty() ? "" : ", ") + argument;
    };
    for (const Value &input : node.inputs)
        add(input ? spell(input).text : "None");
    for (const Region *function : node.regions)
        add(identifierOf(function->label()));
    for (const Attributes::Entry &attribute : node.attributes) {
        if (saysSomething(node, attribute))
            add(printable(attribute.first) + "=" + spellAttribute(attribute.second));
    }
    return {functionNameOf(node) + "(" + arguments + ")"};
}

bool isShort(const Tensor &constant)
{
    constexpr int64_t maxIntegers = 8;
    constexpr int64_t maxOthers = 3;
    constexpr size_t maxText = 200;
    return constant.size() <= (isInteger(constant.dtype()) ? maxIntegers : maxOthers) && constant.byteSize() <= maxText;
}

Spelling spellLiteral(const Tensor &constant)
{
    if (!isShort(constant))
        return {"constant(" + typeText(constant.dtype(), constant.dims()) + ")"};
    std::string text = printable(summarize(constant, constant.size() + 1));
    if (isFloat(constant.dtype()) && constant.rank() == 0 && text.find_first_not_of("-0123456789") == std::string::npos)
        text += ".0";
    if (constant.dtype() == DType::Bool)
        text = absl::StrReplaceAll(text, {{"true", "True"}, {"false", "False"}});
    return {text, text.starts_with('-') ? Spelling::Prefix : Spelling::Atom};
}

std::string identifierOf(std::string_view name)
{
    std::string identifier;
    for (size_t i = 0; i < name.size(); ++i) {
        const bool isPart = absl::ascii_isalnum(name[i]);
        // A run of capitals, as in "PReLU", begins no word.
        const bool beginsWord = i > 0 && i + 1 < name.size() && absl::ascii_isupper(name[i])
                                && absl::ascii_islower(name[i - 1]) && !absl::ascii_isupper(name[i + 1]);
        if ((!isPart || beginsWord) && !identifier.empty() && !identifier.ends_with('_'))
            identifier += '_';
        if (isPart)
            identifier += absl::ascii_tolower(name[i]);
    }
    if (identifier.ends_with('_'))
        identifier.pop_back();
    return identifier.empty() || absl::ascii_isdigit(identifier[0]) ? "v" + identifier : identifier;
}

std::string functionNameOf(const Node &node)
{
    const std::string &name = node.op.name();
    return identifierOf(name.starts_with(std::string(titleOf(node)) + ".") ? titleOf(node) : name);
}

} // namespace switchyard::listing
