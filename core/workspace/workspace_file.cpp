#include "core/workspace/workspace_file.h"

#include "core/compare/made_inputs.h"
#include "core/dialects/onnx/file/test_data_set.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/passes/boundary/interface.h"
#include "core/pipeline/target_file.h"
#include "core/support/atomic_file.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"
#include "core/support/folders.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/workspace/vocabulary_place.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using TextMap = std::map<std::string, std::string>;

constexpr int formatVersion = 1;

/// The last five are the debugger's.
constexpr std::string_view knownKeys[] = {
    "version",     "model",   "about",     "outputs",       "inputs",         "set",       "shape",     "dim",
    "signature",   "op_defs", "max_nodes", "no_fold",       "keep_inputs",    "target",    "max_trips", "take",
    "state_as_io", "no_fuse", "opset",     "feed",          "feed_overrides", "structure", "names",     "vocabulary",
    "breakpoints", "watches", "beams",     "given_outputs", "position"};

[[noreturn]] void failKey(const std::string &key, std::string_view wanted)
{
    throw Error(fmt::format("\"{}\" must be {}.", key, wanted), "Correct it in the workspace file.");
}

std::string textOf(const std::string &key, const Json &value)
{
    if (!value.is_string())
        failKey(key, "a string");
    return value.get<std::string>();
}

std::vector<std::string> textsOf(const std::string &key, const Json &value)
{
    if (!value.is_array() || !std::ranges::all_of(value, [](const Json &item) { return item.is_string(); }))
        failKey(key, "a list of strings");
    return value.get<std::vector<std::string>>();
}

template <class Convert>
auto membersOf(const std::string &key, const Json &value, Convert convert)
{
    if (!value.is_object())
        failKey(key, "an object");
    std::map<std::string, decltype(convert(value))> entries;
    for (const auto &[name, item] : value.items())
        entries[name] = convert(item);
    return entries;
}

/// An input whose value is null counts as left out, as a key of the file does.
template <class Convert>
auto valuesOfInputs(const std::string &key, Json value, Convert convert)
{
    for (auto entry = value.begin(); value.is_object() && entry != value.end();)
        entry = entry->is_null() ? value.erase(entry) : std::next(entry);
    return membersOf(key, value, convert);
}

bool flagOf(const std::string &key, const Json &value)
{
    if (!value.is_boolean())
        failKey(key, "true or false");
    return value.get<bool>();
}

int64_t countOf(const std::string &key, const Json &value)
{
    if (!value.is_number_integer() || value.get<int64_t>() < 0)
        failKey(key, "a whole number that is not negative");
    return value.get<int64_t>();
}

std::string dump(const Json &value)
{
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// A shape may be written "1,?,3" or [1, null, 3].
NamedShape shapeOf(const Json &value)
{
    if (!value.is_array())
        return parseNamedShape(textOf("shape", value));
    std::string text;
    for (const Json &dim : value)
        text += (text.empty() ? "" : ",")
                + (dim.is_null()     ? "?"
                   : dim.is_string() ? dim.get<std::string>()
                                     : dump(dim));
    return parseNamedShape(text);
}

Nest<int> nestOf(const Json &value)
{
    if (value.is_object())
        return Nest<int>::map(membersOf("structure", value, nestOf));
    return value.is_array() ? Nest<int>::list(transformed(value, nestOf)) : Nest<int>(0);
}

Json jsonOf(const Nest<int> &nest)
{
    if (nest.kind() == Nest<int>::Kind::Leaf)
        return 0;
    Json value = nest.kind() == Nest<int>::Kind::Map ? Json::object() : Json::array();
    for (size_t i = 0; i < nest.children().size(); ++i)
        (value.is_object() ? value[nest.keys()[i]] : value[i]) = jsonOf(nest.children()[i]);
    return value;
}

/// The command line also takes True, False and a bare word, which are not JSON.
Json parseValue(const std::string &text)
{
    if (text == "True" || text == "False")
        return text == "True";
    Json value = Json::parse(text, nullptr, false);
    return value.is_discarded() ? Json(text) : value;
}

/// Text that would be read back as the name of a file is spelled as a tensor.
Json unlikeAPath(Json value, const fs::path &folder)
{
    if (value.is_string() && namesValueFile(folder / value.get<std::string>()))
        return {{"dtype", "string"}, {"shape", Json::array()}, {"data", Json::array({value})}};
    return value;
}

/// "x" replaces "x:0" too.
template <class Map>
void layOver(Map &base, const Map &given)
{
    for (const auto &entry : given) {
        std::erase_if(base, [&entry](const auto &old) { return spellSameTensor(old.first, entry.first); });
        base.insert(entry);
    }
}

bool readFitOption(FitOptions &fit, const std::string &key, const Json &value, const fs::path &folder)
{
    if (key == "target") {
        fit.target = textOf(key, value);
        if (const fs::path file = targetFileOf(fit); !file.empty())
            fit.target = (folder / file).string();
    } else if (key == "max_trips") {
        fit.maxTrips = valuesOfInputs(key, value.is_object() ? value : Json::object({{"", value}}),
                                      [&key](const Json &item) { return countOf(key, item); });
    } else if (key == "take") {
        fit.takes = valuesOfInputs(
            key, value, [](const Json &item) { return item.is_string() ? item.get<std::string>() : dump(item); });
    } else if (key == "state_as_io") {
        fit.stateAsIo = flagOf(key, value);
    } else if (key == "no_fuse") {
        fit.fuse = !flagOf(key, value);
    } else if (key == "opset") {
        fit.opset = static_cast<int>(std::min<int64_t>(countOf(key, value), INT32_MAX));
    } else {
        return false;
    }
    return true;
}

bool readOption(ModelOptions &options, const std::string &key, const Json &value, const fs::path &folder)
{
    if (key == "outputs") {
        options.outputs = textsOf(key, value);
    } else if (key == "inputs") {
        options.inputs = textsOf(key, value);
    } else if (key == "set") {
        options.pins = valuesOfInputs(key, value, [](const Json &item) { return Pin(Literal{dump(item)}); });
    } else if (key == "shape") {
        options.shapes = valuesOfInputs(key, value, shapeOf);
    } else if (key == "dim") {
        options.dimensions = valuesOfInputs(key, value, [](const Json &item) {
            return parseDimensionRange(item.is_string() ? item.get<std::string>() : dump(item));
        });
    } else if (key == "signature") {
        options.signature = textOf(key, value);
    } else if (key == "op_defs") {
        for (const std::string &name : textsOf(key, value))
            options.opDefinitions.push_back(folder / name);
    } else if (key == "max_nodes") {
        if (!value.is_number_integer())
            failKey(key, "a whole number");
        options.maxNodes = value.get<int64_t>();
    } else if (key == "no_fold" || key == "no-fold" || key == "fold") {
        options.fold = flagOf(key, value) == (key == "fold");
    } else if (key == "names") {
        options.variableNames.merge(valuesOfInputs(key, value, [](const Json &item) {
            if (!item.is_string() || item == "")
                failKey("names", "an object from a loop variable to its name");
            return std::vector{item.get<std::string>()};
        }));
    } else if (key == "keep_inputs") {
        options.keepInputs = flagOf(key, value);
    } else {
        return readFitOption(options.fit, key, value, folder);
    }
    return true;
}

void requireKnownVersion(const Json &file)
{
    const Json version = file.is_object() ? file.value("version", Json()) : Json();
    // A later version may have other keys, so this comes first.
    if (version.is_number() && version > formatVersion)
        throw Error(fmt::format("Its version is {}, and this release reads {}.", dump(version), formatVersion),
                    "Open it with a newer Switchyard.");
    if (version.is_null() || file.value("model", Json()).is_null())
        throw Error("A workspace file needs the keys \"version\" and \"model\".",
                    R"(Write it as {"version": 1, "model": "model.pb"}.)");
    if (version != formatVersion)
        failKey("version", fmt::format("the number {}", formatVersion));
}

Workspace readWorkspace(const Json &file, const fs::path &folder)
{
    requireKnownVersion(file);
    const auto feedText = [&folder](const Json &value) {
        const bool isPath = value.is_string() && namesValueFile(folder / value.get<std::string>());
        return isPath ? (folder / value.get<std::string>()).string() : dump(value);
    };
    Workspace workspace;
    TextMap overrides;
    for (const auto &[key, value] : file.items()) {
        if (value.is_null() && std::ranges::count(knownKeys, key) > 0)
            continue;
        if (key == "model")
            workspace.model = folder / textOf(key, value);
        else if (key == "about")
            workspace.about = textOf(key, value);
        else if (key == "feed" && value.is_string())
            workspace.feedFile = folder / textOf(key, value);
        else if (key == "feed")
            workspace.feed = valuesOfInputs(key, value, feedText);
        else if (key == "feed_overrides")
            overrides = valuesOfInputs(key, value, feedText);
        else if (key == "structure")
            workspace.structure = membersOf(key, value, nestOf);
        else if (key == "vocabulary")
            workspace.vocabulary = folder / textOf(key, value);
        else if (key != "version" && !readOption(workspace.options, key, value, folder))
            workspace.otherKeys[key] = dump(value);
    }
    layOver(workspace.feed, overrides);
    for (const auto &[node, nest] : workspace.structure)
        workspace.options.variableNames[node] = leafPaths(nest);
    return workspace;
}

/// Reading a pipe could wait for ever.
void requireOrdinaryFiles(const Workspace &workspace)
{
    std::vector<fs::path> named = workspace.options.opDefinitions;
    named.insert(named.end(),
                 {workspace.model, workspace.feedFile, workspace.vocabulary, targetFileOf(workspace.options.fit)});
    for (const auto &[input, text] : workspace.feed) {
        if (namesValueFile(text))
            named.emplace_back(text);
    }
    for (const fs::path &file : named) {
        if (std::error_code ignored; fs::is_other(file, ignored))
            throw Error(fmt::format("'{}' is no ordinary file.", file.string()),
                        "Name a file, not a pipe or a device.");
    }
}

void requireVocabularyNearby(const Workspace &workspace, const fs::path &path)
{
    if (!isVocabularyNearby(workspace, path))
        throw Error(fmt::format("The vocabulary '{}' lies outside the folders of the workspace file and the model.",
                                workspace.vocabulary.string()),
                    "Keep it in one of them.");
}

std::optional<Tensor> filled(const std::string &text, const ValueType &type)
{
    static const RE2 pattern(R"re("?(zeros|range|random)(?: (\d{1,18}))?"?)re");
    std::string word;
    std::string seed;
    if (type.dtype == DType::String || !RE2::FullMatch(text, pattern, &word, &seed))
        return std::nullopt;
    const Filler filler = word == "zeros" ? Filler::Zeros : word == "range" ? Filler::Range : Filler::Random;
    return fillInput(type, filler, seed.empty() ? 0 : std::stoull(seed));
}

} // namespace

bool isWorkspaceFile(const fs::path &path)
{
    return hasEnding(path.filename().string(), ".switchyard.json");
}

Workspace loadWorkspace(const fs::path &path)
{
    return namingFile(path, [&] {
        Workspace workspace = readWorkspace(parseJsonFile<Json>(FileBytes::open(path)->view()), path.parent_path());
        requireOrdinaryFiles(workspace);
        requireVocabularyNearby(workspace, path);
        return workspace;
    });
}

void saveWorkspace(const Workspace &workspace, const fs::path &path)
{
    requireVocabularyNearby(workspace, path);
    writeFileAtomically(path, workspaceText(workspace, path));
}

std::string workspaceText(const Workspace &workspace, const fs::path &path)
{
    const auto relative = [folder = fs::absolute(path).parent_path()](const fs::path &target) {
        if (target.empty())
            return std::string();
        // A file that is a link stays one: in a download cache, its weights lie beside the link.
        const fs::path whole = fs::absolute(target);
        std::error_code failed;
        const fs::path found = fs::proximate(whole.parent_path(), folder, failed) / whole.filename();
        return (failed ? whole : found.lexically_normal()).generic_string();
    };
    std::string text;
    const auto put = [&text](const std::string &key, const Json &value) {
        if (!value.empty() && value != "")
            text += fmt::format("{}\n  {}: {}", text.empty() ? "{" : ",", dump(key), dump(value));
    };
    const ModelOptions &options = workspace.options;
    Json feed;
    for (const auto &[name, value] : workspace.feed)
        feed[name] = namesValueFile(value) ? Json(relative(value)) : unlikeAPath(parseValue(value), path.parent_path());
    Json pins;
    for (const auto &[name, pin] : options.pins)
        pins[name] = parseValue(pinText(pin));
    Json shapes;
    for (const auto &[name, shape] : options.shapes)
        shapes[name] = shapeText(shape);
    Json dimensions;
    for (const auto &[name, range] : options.dimensions)
        dimensions[name] = range.lowest == range.highest ? Json(range.lowest) : Json(rangeText(range));
    Json structure;
    for (const auto &[node, nest] : workspace.structure)
        structure[node] = jsonOf(nest);
    Json names;
    for (const auto &[variable, given] : options.variableNames) {
        if (!workspace.structure.contains(variable) && given.size() == 1)
            names[variable] = given.front();
    }
    FitOptions fit = options.fit;
    if (!targetFileOf(fit).empty()) {
        fit.target = relative(fit.target);
        fit.target.insert(0, targetFileOf(fit).empty() ? "./" : "");
    }

    put("version", formatVersion);
    put("model", relative(workspace.model));
    put("about", workspace.about);
    put("outputs", options.outputs);
    put("inputs", options.inputs);
    put("set", pins);
    put("shape", shapes);
    put("dim", dimensions);
    put("signature", options.signature);
    put("op_defs", transformed(options.opDefinitions, relative));
    put("max_nodes", options.maxNodes > 0 ? Json(options.maxNodes) : Json());
    put("no_fold", options.fold ? Json() : Json(true));
    put("keep_inputs", options.keepInputs ? Json(true) : Json());
    put("target", fit.target);
    put("max_trips",
        fit.maxTrips.size() == 1 && fit.maxTrips.contains("") ? Json(fit.maxTrips[""]) : Json(fit.maxTrips));
    put("take", fit.takes);
    put("state_as_io", fit.stateAsIo ? Json(true) : Json());
    put("no_fuse", fit.fuse ? Json() : Json(true));
    put("opset", fit.opset != 0 ? Json(fit.opset) : Json());
    put("feed", relative(workspace.feedFile));
    put(workspace.feedFile.empty() ? "feed" : "feed_overrides", feed);
    put("structure", structure);
    put("names", names);
    put("vocabulary", relative(workspace.vocabulary));
    for (const auto &[key, value] : workspace.otherKeys)
        text += fmt::format(",\n  {}: {}", dump(key), dump(parseValue(value)));
    return text + "\n}\n";
}

Diagnostics findMisspeltKeys(const Workspace &workspace)
{
    const std::vector<std::string> known(std::begin(knownKeys), std::end(knownKeys));
    Diagnostics warnings;
    for (const auto &[key, value] : workspace.otherKeys) {
        if (const std::string nearest = nearestName(key, known); !nearest.empty() && nearest != key)
            warnings.push_back({.cause = fmt::format("The key \"{}\" is not known, so it has no effect.", key),
                                .remedy = fmt::format("Did you mean \"{}\"?", nearest)});
    }
    return warnings;
}

Feeds feedsOf(const Workspace &workspace, const Graph &before)
{
    Feeds feeds = workspace.feedFile.empty() ? Feeds() : readFeedFile(workspace.feedFile, before);
    std::map<std::string, std::string> texts;
    for (const auto &[name, text] : workspace.feed) {
        const GraphInput *input = inputMeant(before, name);
        if (std::optional<Tensor> value = input ? filled(text, input->node->outputs[0]) : std::nullopt)
            feeds[input->name] = std::move(*value);
        else
            texts[name] = text;
    }
    return overlaid(std::move(feeds), parseFeeds(texts, before));
}

Paths sideFilesOf(const Workspace &workspace)
{
    Paths files = workspace.options.opDefinitions;
    files.insert(files.end(), {workspace.feedFile, workspace.vocabulary, targetFileOf(workspace.options.fit)});
    std::ranges::move(testDataFiles(workspace.feedFile, "input"), std::back_inserter(files));
    for (const auto &[name, value] : workspace.feed) {
        if (namesValueFile(value))
            files.emplace_back(value);
    }
    std::erase(files, std::filesystem::path());
    return files;
}

std::string pinText(const Pin &pin)
{
    const Literal *literal = std::get_if<Literal>(&pin);
    return literal ? literal->text : tensorJsonText(std::get<Tensor>(pin));
}

ModelOptions overlaid(ModelOptions base, const ModelOptions &given)
{
    if (!given.outputs.empty())
        base.outputs = given.outputs;
    if (!given.inputs.empty())
        base.inputs = given.inputs;
    if (!given.signature.empty())
        base.signature = given.signature;
    layOver(base.pins, given.pins);
    layOver(base.shapes, given.shapes);
    layOver(base.dimensions, given.dimensions);
    base.opDefinitions.insert(base.opDefinitions.end(), given.opDefinitions.begin(), given.opDefinitions.end());
    if (given.maxNodes > 0)
        base.maxNodes = given.maxNodes;
    base.fold = base.fold && given.fold;
    base.keepInputs = base.keepInputs || given.keepInputs;
    if (!given.fit.target.empty())
        base.fit.target = given.fit.target;
    layOver(base.fit.maxTrips, given.fit.maxTrips);
    layOver(base.fit.takes, given.fit.takes);
    base.fit.stateAsIo = base.fit.stateAsIo || given.fit.stateAsIo;
    base.fit.fuse = base.fit.fuse && given.fit.fuse;
    if (given.fit.opset != 0)
        base.fit.opset = given.fit.opset;
    return base;
}

} // namespace switchyard
