#include "core/dialects/onnx/signature_table.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <climits>
#include <mutex>

// tests/generators/onnx_signatures.py describes the table.

namespace switchyard {
namespace {

using Json = nlohmann::json;

constexpr char tableText[] =
#include "onnx_ops.inc"
    ;

Attributes readDefaults(const Json &defaults)
{
    Attributes attributes;
    for (const auto &[name, value] : defaults.items()) {
        if (value.is_number_integer())
            attributes.set(name, value.get<int64_t>());
        else if (value.is_number())
            attributes.set(name, value.get<float>());
        else if (value.is_string())
            attributes.set(name, value.get<std::string>());
        else if (!value.empty() && value[0].is_string())
            attributes.set(name, value.get<std::vector<std::string>>());
        else if (!value.empty() && value[0].is_number_integer())
            attributes.set(name, value.get<Ints>());
    }
    return attributes;
}

/// ONNX gives these only in prose, since their lengths depend on the rank.
bool isDefaultOfWindow(const Node &node, std::string_view name, const Ints &numbers)
{
    if (name == "strides" || name == "dilations")
        return std::ranges::count(numbers, 1) == std::ssize(numbers);
    if (name == "pads" || name == "output_padding")
        return std::ranges::count(numbers, 0) == std::ssize(numbers);
    // A convolution takes its kernel's shape from the weights, and a pool has none.
    const size_t weights = node.op.name() == "QLinearConv" ? 3 : 1;
    if (name != "kernel_shape" || weights >= node.inputs.size() || !node.inputs[weights])
        return false;
    const Dims &dims = node.inputs[weights].type().shape.dims();
    return dims.size() > 2 && std::equal(dims.begin() + 2, dims.end(), numbers.begin(), numbers.end());
}

/// An op in one opset.
struct Lookup {
    std::unique_ptr<const OnnxSignature> signature;
    int nearestOpset = 0;
};

/// Parses a line only when a model needs it.
class SignatureTable {
public:
    SignatureTable()
    {
        for (std::string_view rest(tableText, sizeof tableText - 1); !rest.empty();) {
            const std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(rest.size(), line.size() + 1));
            if (const size_t keyEnd = line.find("\":"); keyEnd != std::string_view::npos)
                m_lines[line.substr(1, keyEnd - 1)] =
                    line.substr(keyEnd + 2, line.size() - line.ends_with(',') - keyEnd - 2);
        }
    }

    const Lookup &lookUp(OpId op)
    {
        const std::lock_guard lock(m_mutex);
        // An OpId is interned, so the address of its name tells it from all others.
        const auto [entry, isNew] = m_lookups.try_emplace(&op.name());
        if (isNew)
            entry->second = read(op);
        return entry->second;
    }

private:
    Json entry(const std::string &key) const
    {
        const auto found = m_lines.find(key);
        return found == m_lines.end() ? Json() : Json::parse(found->second);
    }

    Lookup read(OpId op)
    {
        const Json versions = entry(op.domain() + " " + op.name());
        const Json domain = entry(op.domain());
        if (!versions.is_array() || !domain.is_object() || op.version() > domain.at("last").get<int>())
            return {};
        const auto version = std::find_if(versions.rbegin(), versions.rend(), [op](const Json &candidate) {
            return candidate.at("since").get<int>() <= op.version();
        });
        if (version == versions.rend())
            return {.nearestOpset = versions[0].at("since")};
        if (version->contains("removed"))
            return {.nearestOpset = version->at("since").get<int>() - 1};
        if (version->contains("unchecked"))
            return {};
        return {std::make_unique<OnnxSignature>(
            OnnxSignature{.since = version->at("since"),
                          .inputs = readArguments(version->at("inputs"), version->at("types")),
                          .outputs = readArguments(version->at("outputs"), version->at("types")),
                          .attributes = version->value("attributes", decltype(OnnxSignature::attributes)()),
                          .defaults = readDefaults(version->value("defaults", Json::object())),
                          .requiredAttributes = version->value("required", std::vector<std::string>()),
                          .takesAnyAttribute = version->contains("open")})};
    }

    OnnxArguments readArguments(const Json &list, const Json &setOfVariable)
    {
        using enum OnnxArgument::Form;
        OnnxArguments arguments{.least = list[0], .most = list[1] < 0 ? INT_MAX : list[1].get<int>()};
        for (auto item = list.begin() + 2; item != list.end(); ++item) {
            const std::string form = item->size() > 2 ? item->at(2) : "";
            const std::string variable = item->at(1);
            arguments.all.push_back({.name = item->at(0),
                                     .form = form.empty()         ? Single
                                             : form == "optional" ? Optional
                                             : form == "list"     ? List
                                                                  : MixedList,
                                     .typeVariable = variable,
                                     .types = &typeSet(setOfVariable.at(variable))});
        }
        return arguments;
    }

    const std::vector<TypeCode> &typeSet(int number)
    {
        std::vector<TypeCode> &types = m_typeSets[number];
        if (types.empty())
            entry("#" + std::to_string(number)).get_to(types);
        return types;
    }

    std::map<std::string_view, std::string_view> m_lines;
    std::mutex m_mutex;
    std::map<const void *, Lookup> m_lookups;
    std::map<int, std::vector<TypeCode>> m_typeSets;
};

const Lookup &lookUp(OpId op)
{
    static SignatureTable table;
    return table.lookUp(op);
}

} // namespace

const OnnxArgument *OnnxArguments::at(int index) const
{
    return index < std::ssize(all) ? &all[index] : !all.empty() && all.back().isList() ? &all.back() : nullptr;
}

const OnnxSignature *findOnnxSignature(OpId op)
{
    return lookUp(op).signature.get();
}

int nearestOpsetWith(OpId op)
{
    return lookUp(op).nearestOpset;
}

bool isOnnxDefault(const Node &node, const Attributes::Entry &attribute)
{
    const auto &[name, value] = attribute;
    const OnnxSignature *signature = findOnnxSignature(node.op);
    if (!signature || std::ranges::count(signature->requiredAttributes, name) > 0)
        return false;
    if (const Attribute *declared = signature->defaults.find(name))
        return *declared == value;
    const Ints *numbers = std::get_if<Ints>(&value);
    return numbers && signature->attributes.contains("strides") && isDefaultOfWindow(node, name, *numbers);
}

std::string onnxArgumentName(OpId op, bool isOutput, int index)
{
    const OnnxSignature *signature = findOnnxSignature(op);
    if (!signature)
        return {};
    const OnnxArguments &arguments = isOutput ? signature->outputs : signature->inputs;
    const OnnxArgument *argument = arguments.at(index);
    return !argument            ? ""
           : argument->isList() ? fmt::format("{}[{}]", argument->name, index + 1 - std::ssize(arguments.all))
                                : argument->name;
}

} // namespace switchyard
