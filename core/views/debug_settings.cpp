#include "core/views/debug_settings.h"

#include "core/support/ranges.h"

#include <nlohmann/json.hpp>
#include <re2/re2.h>

namespace switchyard {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Breakpoint::Kind;

/// In the order of Breakpoint::Kind.
constexpr std::array<std::string_view, 5> kindNames = {"node", "iteration", "condition", "nan", "inf"};

constexpr std::pair<const char *, std::string BeamChoice::*> beamKeys[] = {
    {"tokens", &BeamChoice::tokens}, {"parents", &BeamChoice::parents},    {"lengths", &BeamChoice::lengths},
    {"scores", &BeamChoice::scores}, {"end_token", &BeamChoice::endToken}, {"node", &BeamChoice::node}};

void putIfSet(Json &object, const char *key, Json value)
{
    if (!value.empty() && value != "")
        object[key] = std::move(value);
}

int64_t iterationOf(const Json &json)
{
    if (!json.is_number_integer())
        throw Error("An iteration must be a whole number.", "Correct it in the workspace file.");
    return json.get<int64_t>();
}

Breakpoint breakpointOf(const Json &json)
{
    if (json.is_string())
        return parseBreakpoint(json.get<std::string>());
    Breakpoint breakpoint{.node = json.value("node", ""),
                          .condition = json.value("condition", ""),
                          .ignored = json.value("ignore", std::vector<std::string>()),
                          .isEnabled = json.value("enabled", true)};
    if (json.contains("iteration"))
        breakpoint.iteration = iterationOf(json["iteration"]);
    const char *implied = !breakpoint.node.empty() ? "node" : breakpoint.iteration ? "iteration" : "condition";
    const auto kind = std::ranges::find(kindNames, json.value("on", implied));
    if (kind == kindNames.end())
        throw Error("A breakpoint's \"on\" must be node, iteration, condition, nan or inf.");
    breakpoint.kind = static_cast<Kind>(kind - kindNames.begin());
    return breakpoint;
}

Json jsonOf(const Breakpoint &breakpoint)
{
    Json json{{"on", kindNames[static_cast<size_t>(breakpoint.kind)]}};
    putIfSet(json, "node", breakpoint.node);
    putIfSet(json, "iteration", breakpoint.iteration ? Json(*breakpoint.iteration) : Json());
    putIfSet(json, "condition", breakpoint.condition);
    putIfSet(json, "ignore", breakpoint.ignored);
    putIfSet(json, "enabled", breakpoint.isEnabled ? Json() : Json(false));
    return json;
}

RunPosition positionOf(const Json &json)
{
    const std::optional<Stage> stage = stageFromName(json.value("stage", "after"));
    if (!stage)
        throw Error("The position's \"stage\" is not the name of a stage.");
    const Iterations within = transformed(json.value("within", std::vector<Json>()), iterationOf);
    return {*stage, {json.value("node", ""), within, json.value("entering", false)}};
}

} // namespace

DebugSettings debugSettingsOf(const Workspace &workspace)
{
    const auto read = [&workspace](const std::string &key, const auto &use) {
        const auto found = workspace.otherKeys.find(key);
        try {
            if (found != workspace.otherKeys.end() && found->second != "null")
                use(Json::parse(found->second));
        } catch (const Json::exception &) {
            throw Error("\"" + key + "\" does not have the form that the debugger saves.",
                        "Correct it in the workspace file, or remove it.");
        }
    };
    DebugSettings settings;
    read("breakpoints",
         [&](const Json &json) { settings.breakpoints = transformed(json.get<std::vector<Json>>(), breakpointOf); });
    read("watches", [&](const Json &json) { json.get_to(settings.watches); });
    read("beams", [&](const Json &json) {
        for (const auto &[name, member] : beamKeys) {
            const Json value = json.value(name, Json(""));
            settings.beams.*member = value.is_number_integer() ? value.dump() : value.get<std::string>();
        }
    });
    read("given_outputs", [&](const Json &json) { json.get_to(settings.givenOutputs); });
    read("position", [&](const Json &json) { settings.position = positionOf(json); });
    return settings;
}

void storeDebugSettings(const DebugSettings &settings, Workspace &workspace)
{
    const auto store = [&workspace](const std::string &key, const Json &value) {
        if (value.empty())
            workspace.otherKeys.erase(key);
        else
            workspace.otherKeys[key] = value.dump(-1, ' ', false, Json::error_handler_t::replace);
    };
    Json beams;
    for (const auto &[name, member] : beamKeys)
        putIfSet(beams, name, settings.beams.*member);
    Json position;
    if (settings.position) {
        const Place &place = settings.position->place;
        position = {{"stage", stageName(settings.position->stage)}, {"node", place.node}, {"within", place.within}};
        putIfSet(position, "entering", place.isEntering ? Json(true) : Json());
    }
    store("breakpoints", transformed(settings.breakpoints, jsonOf));
    store("watches", settings.watches);
    store("beams", beams);
    store("given_outputs", settings.givenOutputs);
    store("position", position);
}

Breakpoint parseBreakpoint(std::string_view text)
{
    static const RE2 special(R"((?i)\s*(?:(nan)|inf|infinity)\s*)");
    static const RE2 place(R"(\s*(?:iteration\s+(\d{1,18})|at\s+(\S+))(?:\s+if\s+(.*))?\s*)");
    const std::string typed(text);
    if (std::string nan; RE2::FullMatch(typed, special, &nan))
        return {.kind = nan.empty() ? Kind::Infinity : Kind::NaN};
    Breakpoint breakpoint;
    std::string iteration;
    if (!RE2::FullMatch(typed, place, &iteration, &breakpoint.node, &breakpoint.condition))
        return {.kind = Kind::Condition, .condition = typed};
    if (!iteration.empty()) {
        breakpoint.kind = Kind::Iteration;
        breakpoint.iteration = std::stoll(iteration);
    }
    return breakpoint;
}

std::string watchOf(const std::string &name)
{
    static const RE2 plain(R"([A-Za-z_][\w./:#']*)");
    return RE2::FullMatch(name, plain) ? name : '"' + name + '"';
}

} // namespace switchyard
