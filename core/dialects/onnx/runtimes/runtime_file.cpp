#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/opsets/fit_ops.h"
#include "core/dialects/onnx/runtimes/runtime_descriptions.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/io/text_file.h"
#include "core/ops/registry.h"
#include "core/support/file_bytes.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace switchyard {
namespace {

using Json = nlohmann::json;
using OpSet = std::set<std::string>;

constexpr const char *example = R"(Write it as in {"opset": 13, "ops": ["Conv", "Relu"]}.)";

/// "Relu", or for another domain "com.microsoft.Gelu".
std::string fullName(OpId op)
{
    return op.domain() == onnxDomain ? op.name() : op.domain() + "." + op.name();
}

[[noreturn]] void failKey(std::string_view key, std::string_view wanted)
{
    throw Error(fmt::format("The key '{}' must be {}.", key, wanted), example);
}

/// A runtime may have ops that we do not know. But to rule out one that does not exist is a mistake.
void checkSpelling(const std::string &name, bool mustExist)
{
    const OpId op = onnxOp(name, lastCheckedOpset);
    if (name.find('.') != std::string::npos || findOnnxSignature(op) || nearestOpsetWith(op) != 0
        || OpRegistry::instance().find(op))
        return;
    std::vector<std::string> known;
    for (const Op &defined : OpRegistry::instance().all()) {
        if (defined.id.domain() != onnxDomain)
            continue;
        if (absl::EqualsIgnoreCase(known.emplace_back(defined.id.name()), name))
            throw Error(fmt::format("ONNX has no op '{}'.", name), fmt::format("Write it as '{}'.", known.back()));
    }
    if (const std::string nearest = nearestName(name, known); mustExist)
        throw Error(fmt::format("ONNX has no op '{}'.", printable(name)),
                    nearest.empty() ? "Write an op of another domain as in 'com.microsoft.Gelu'."
                                    : fmt::format("Did you mean '{}'?", nearest));
}

OpSet readOps(const std::string &key, const Json &list)
{
    if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string))
        failKey(key, "a list of ops' names");
    OpSet names;
    for (const Json &item : list) {
        std::string name(absl::StripAsciiWhitespace(item.get_ref<const std::string &>()));
        if (const size_t dot = name.rfind('.'); dot != std::string::npos && name.substr(0, dot) == onnxDomain)
            name.erase(0, dot + 1);
        checkSpelling(name, key == "without");
        names.insert(std::move(name));
    }
    return names;
}

bool readSwitch(const std::string &key, const Json &value)
{
    if (!value.is_boolean())
        failKey(key, "true or false");
    return value.get<bool>();
}

[[noreturn]] void failUnknownKey(const std::string &key)
{
    const std::string keys[] = {"name", "about", "opset", "ops", "without", "fixed_shapes", "scalar_conditions"};
    const std::string nearest = nearestName(key, keys);
    throw Error(fmt::format("A target has no key '{}'.", printable(key)),
                nearest.empty() ? fmt::format("Its keys are {}.", quotedList(keys, std::size(keys)))
                                : fmt::format("Did you mean '{}'?", nearest));
}

/// Its control flow follows from its ops.
void setOps(Runtime &runtime, const std::optional<OpSet> &ops, const OpSet &without)
{
    runtime.lacksOp = [ops, without](OpId op) {
        // Only ONNX's ops have versions.
        return op.version() > 0 && (without.contains(fullName(op)) || (ops && !ops->contains(fullName(op))));
    };
    const auto hasAny = [&runtime](OpNames names) {
        return std::ranges::any_of(
            names, [&runtime](std::string_view name) { return !runtime.lacks(onnxOp(name, lastCheckedOpset)); });
    };
    runtime.hasLoops = hasAny({"Loop", "Scan"});
    runtime.hasConditionals = hasAny({"If"});
    runtime.hasLists = hasAny({"SequenceAt", "SequenceInsert", "ConcatFromSequence", "OptionalGetElement"});
}

Runtime readRuntime(const Json &json, std::string name)
{
    if (!json.is_object() || json.empty())
        throw Error("A target file must hold one JSON object that describes a runtime.", example);
    Runtime runtime = {.name = std::move(name)};
    std::optional<OpSet> ops;
    OpSet without;
    for (const auto &[key, value] : json.items()) {
        if (key == "name") {
            if (!value.is_string())
                failKey(key, "a text");
            runtime.name = printable(value.get<std::string>());
        } else if (key == "opset") {
            if (!value.is_number_integer())
                failKey(key, "a whole number");
            requireWritableOpset(value.get<int64_t>());
            runtime.opset = value.get<int>();
        } else if (key == "ops") {
            ops = readOps(key, value);
        } else if (key == "without") {
            without = readOps(key, value);
        } else if (key == "fixed_shapes") {
            runtime.allowsShapesToVary = !readSwitch(key, value);
        } else if (key == "scalar_conditions") {
            runtime.needsScalarConditions = readSwitch(key, value);
        } else if (key != "about") {
            failUnknownKey(key);
        }
    }
    setOps(runtime, ops, without);
    return runtime;
}

} // namespace

void requireWritableOpset(int64_t opset)
{
    if (opset < oldestWrittenOpset || opset > lastCheckedOpset)
        throw Error(fmt::format("Switchyard cannot write opset {}.", opset),
                    fmt::format("Choose one from {} to {}.", oldestWrittenOpset, lastCheckedOpset));
}

Runtime readRuntimeFile(const std::filesystem::path &path)
{
    try {
        // It is read once for each stage, which a pipe would not allow.
        if (std::error_code ignored; std::filesystem::is_other(path, ignored))
            throw Error("It is no ordinary file.", "Name a file, not a pipe or a device.");
        return readRuntime(parseJsonFile<Json>(FileBytes::open(path)->view()), path.stem().string());
    } catch (const Error &error) {
        throw error.inFile(path.string());
    }
}

} // namespace switchyard
