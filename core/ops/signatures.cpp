#include "core/ops/signatures.h"

#include "core/dialects/onnx/ops/input_names.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>
#include <mutex>

namespace switchyard {
namespace {

using Json = nlohmann::json;

constexpr char signaturesText[] =
#include "tensorflow_ops.inc"
    ;

template <class T, class Convert>
Attribute oneOrMany(const Json &value, bool isList, Convert convert)
{
    if (!isList)
        return convert(value);
    std::vector<T> list;
    for (const Json &item : value)
        list.push_back(convert(item));
    return list;
}

Attribute parseDefault(std::string_view type, const Json &value)
{
    const bool isList = type.starts_with("list(");
    const std::string_view kind = isList ? type.substr(5, type.size() - 6) : type;
    if (kind == "string")
        return oneOrMany<std::string>(value, isList, [](const Json &item) { return item.get<std::string>(); });
    if (kind == "int")
        return oneOrMany<int64_t>(value, isList, [](const Json &item) { return item.get<int64_t>(); });
    if (kind == "bool")
        return oneOrMany<bool>(value, isList, [](const Json &item) { return item.get<bool>(); });
    if (kind == "type")
        return oneOrMany<DType>(value, isList, [](const Json &item) { return static_cast<DType>(item.get<int>()); });
    if (kind == "float") {
        return oneOrMany<float>(value, isList, [](const Json &item) {
            return item.is_string() ? std::stof(item.get<std::string>()) : item.get<float>();
        });
    }
    return oneOrMany<Shape>(value, isList, [](const Json &item) {
        const Ints dims = item.is_null() ? Ints{} : item.get<Ints>();
        return item.is_null() ? Shape() : Shape(Dims(dims.begin(), dims.end()));
    });
}

std::vector<ArgumentSignature> parseArguments(const Json &list)
{
    std::vector<ArgumentSignature> arguments;
    for (const Json &item : list) {
        arguments.push_back({.name = item.at("name"),
                             .dtype = static_cast<DType>(item.value("dtype", 0)),
                             .typeAttribute = item.value("type", ""),
                             .typeListAttribute = item.value("types", ""),
                             .countAttribute = item.value("count", ""),
                             .isRef = item.value("ref", false)});
    }
    return arguments;
}

OpSignature parseSignature(std::string_view name, std::string_view text)
{
    Json json = Json::parse(text);
    OpSignature signature{.name = std::string(name),
                          .inputs = parseArguments(json["inputs"]),
                          .outputs = parseArguments(json["outputs"]),
                          .stateful = json.value("stateful", false)};
    for (const Json &item : json["attributes"]) {
        AttributeSignature attribute{.name = item.at("name"), .type = item.at("type")};
        if (item.contains("default"))
            attribute.defaultValue = parseDefault(attribute.type, item["default"]);
        attribute.required = !attribute.defaultValue && !item.contains("optional");
        signature.attributes.push_back(std::move(attribute));
    }
    return signature;
}

struct Entry {
    std::string_view text;
    std::unique_ptr<const OpSignature> parsed;
};

/// The file has one `"Name":{...}` to a line, so an op is parsed only when a model uses it.
std::map<std::string_view, Entry> &entries()
{
    static std::map<std::string_view, Entry> table = [] {
        std::map<std::string_view, Entry> lines;
        for (std::string_view rest(signaturesText, sizeof signaturesText - 1); !rest.empty();) {
            const std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(rest.size(), line.size() + 1));
            if (!line.starts_with('"'))
                continue;
            const size_t body = line.find('{');
            lines.emplace_hint(lines.end(), line.substr(1, body - 3),
                               Entry{line.substr(body, line.rfind('}') + 1 - body)});
        }
        return lines;
    }();
    return table;
}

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

std::string labelOf(ArgumentPlace place, int index)
{
    if (!place.argument)
        return std::to_string(index);
    return place.argument->isList() ? fmt::format("{}[{}]", place.argument->name, place.offset) : place.argument->name;
}

} // namespace

const OpSignature *findSignature(std::string_view opName)
{
    static std::mutex mutex;
    const auto found = entries().find(opName);
    if (found == entries().end())
        return nullptr;
    const std::lock_guard lock(mutex);
    if (!found->second.parsed)
        found->second.parsed = std::make_unique<OpSignature>(parseSignature(opName, found->second.text));
    return found->second.parsed.get();
}

std::vector<std::string> signatureNames()
{
    std::vector<std::string> names;
    for (const auto &entry : entries())
        names.emplace_back(entry.first);
    return names;
}

int tensorCount(const Node &node, const ArgumentSignature &argument)
{
    constexpr int64_t mostTensors = 1 << 20;
    if (!argument.typeListAttribute.empty())
        return static_cast<int>(node.attribute<std::vector<DType>>(argument.typeListAttribute).size());
    if (argument.countAttribute.empty())
        return 1;
    const int64_t count = node.attribute<int64_t>(argument.countAttribute);
    if (count < 0 || count > mostTensors)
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
    const std::string_view onnxName = onnxInputName(node, index);
    return onnxName.empty() ? labelOf(placeOfInput(node, index), index) : std::string(onnxName);
}

std::string outputLabel(const Node &node, int index)
{
    return labelOf(placeOfOutput(node, index), index);
}

} // namespace switchyard
