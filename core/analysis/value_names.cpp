#include "core/analysis/value_names.h"

#include "core/analysis/stable_names.h"
#include "core/ops/op.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cctype>

namespace switchyard {
namespace {

constexpr std::string_view shownNamesAttribute = "_switchyard_shown_names";
constexpr size_t maxNameLength = 24;
constexpr int maxChainLength = 32;

} // namespace

Value sourceOf(Value value)
{
    for (int step = 0; step < maxChainLength; ++step) {
        const Node &node = *value.node;
        const Role role = roleOf(node);
        const bool passesFirst = role == Role::Switch || role == Role::Enter || role == Role::LoopCond;
        const size_t input = passesFirst ? 0 : value.index;
        if ((role != Role::Identity && !passesFirst) || input >= node.inputs.size() || !node.inputs[input])
            break;
        value = node.inputs[input];
    }
    return value;
}

std::string shortName(Value value)
{
    const std::span<const std::string> names = shownNamesOf(sourceOf(value));
    return names.empty() ? stableName(value) : nameTail(names.front(), maxNameLength);
}

std::span<const std::string> shownNamesOf(Value variable)
{
    const Attribute *found = variable.index == 0 ? variable.node->attributes.find(shownNamesAttribute) : nullptr;
    const auto *names = std::get_if<std::vector<std::string>>(found);
    return names ? *names : std::span<const std::string>();
}

void setShownNames(Node &variable, std::vector<std::string> names)
{
    variable.attributes.set(shownNamesAttribute, std::move(names));
}

std::string lastPartOf(std::string name)
{
    if (name.starts_with("serving_default_"))
        name.erase(0, 16);
    for (const std::string_view suffix : {":0", "_output_0"}) {
        if (name.ends_with(suffix) && name != suffix)
            name.resize(name.size() - suffix.size());
    }
    const size_t slash = name.rfind('/');
    return slash + 1 < name.size() ? name.substr(slash + 1) : name;
}

bool isGenericName(std::string name)
{
    absl::AsciiStrToLower(&name);
    name.erase(name.find_last_not_of("0123456789_:") + 1);
    const auto words = {"merge", "identity", "switch", "enter", "exit", "const", "constant", "placeholder"};
    const auto isLastWord = [&name](const std::string &word) { return name == word || name.ends_with("_" + word); };
    return name.empty() || std::ranges::any_of(words, isLastWord);
}

bool isNamedAfterOp(const std::string &name, const Node &node)
{
    const auto stemOf = [](std::string word) {
        std::erase_if(word, [](unsigned char c) { return !std::isalpha(c); });
        absl::AsciiStrToLower(&word);
        return word;
    };
    const std::string stem = stemOf(name);
    return stemOf(node.op.name()).starts_with(stem) || stem == "zeros" || stem == "ones";
}

} // namespace switchyard
