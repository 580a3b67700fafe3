#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/support/ranges.h"

#include <nlohmann/json.hpp>

#include <map>
#include <mutex>

namespace switchyard {
namespace {

using Json = nlohmann::json;

constexpr char signaturesText[] =
#include "tensorflow_ops.inc"
    ;

Attribute parseDefault(std::string_view type, const Json &value)
{
    const bool isList = type.starts_with("list(");
    const std::string_view kind = isList ? type.substr(5, type.size() - 6) : type;
    const auto oneOrMany = [&](auto convert) {
        return isList ? Attribute(transformed(value, convert)) : Attribute(convert(value));
    };
    if (kind == "string")
        return oneOrMany([](const Json &item) { return item.get<std::string>(); });
    if (kind == "int")
        return oneOrMany([](const Json &item) { return item.get<int64_t>(); });
    if (kind == "bool")
        return oneOrMany([](const Json &item) { return item.get<bool>(); });
    if (kind == "type")
        return oneOrMany([](const Json &item) { return static_cast<DType>(item.get<int>()); });
    if (kind == "float") {
        return oneOrMany(
            [](const Json &item) { return item.is_string() ? std::stof(item.get<std::string>()) : item.get<float>(); });
    }
    return oneOrMany([](const Json &item) {
        const Ints dims = item.is_null() ? Ints{} : item.get<Ints>();
        return item.is_null() ? Shape() : Shape(Dims(dims.begin(), dims.end()));
    });
}

ArgumentSignature parseArgument(const Json &item)
{
    return {.name = item.at("name"),
            .dtype = static_cast<DType>(item.value("dtype", 0)),
            .typeAttribute = item.value("type", ""),
            .typeListAttribute = item.value("types", ""),
            .countAttribute = item.value("count", ""),
            .isRef = item.value("ref", false)};
}

OpSignature parseSignature(std::string_view name, std::string_view text)
{
    Json json = Json::parse(text);
    OpSignature signature{.name = std::string(name),
                          .inputs = transformed(json["inputs"], parseArgument),
                          .outputs = transformed(json["outputs"], parseArgument),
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
    return transformed(entries(), [](const auto &entry) { return std::string(entry.first); });
}

} // namespace switchyard
