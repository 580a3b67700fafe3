#pragma once

// The names of each Setting. The flags are here, and not in the command line, since the window shows them too and
// Conversion::reportJson() promises what `info --json` prints.

#include "core/support/remedy.h"

#include <algorithm>

namespace switchyard {

struct SettingNames {
    Setting setting;
    const char *flag;
    const char *field;
};

inline constexpr SettingNames settingNames[] = {
    {Setting::Outputs, "--outputs", "ConvertOptions::outputs"},
    {Setting::Inputs, "--inputs", "ConvertOptions::inputs"},
    {Setting::Pin, "--set", "ConvertOptions::pins"},
    {Setting::Shape, "--shape", "ConvertOptions::shapes"},
    {Setting::Dimension, "--dim", "ConvertOptions::dims"},
    {Setting::KeepInputs, "--keep-inputs", "ConvertOptions::keepInputs"},
    {Setting::Target, "--target", "ConvertOptions::target"},
    {Setting::MaxTrips, "--max-trips", "ConvertOptions::maxTrips"},
    {Setting::Take, "--take", "ConvertOptions::takes"},
    {Setting::StateAsIo, "--state-as-io", "ConvertOptions::stateAsIo"},
    {Setting::NoFuse, "--no-fuse", "ConvertOptions::fuse = false"},
    {Setting::Opset, "--opset", "ConvertOptions::opset"},
    {Setting::Split, "switchyard split", "Conversion::split"},
    {Setting::SplitLoop, "--loop", "SplitOptions::loop"},
    {Setting::Signature, "--signature", "LoadOptions::signature"},
    {Setting::OpDefinitions, "--op-defs", "LoadOptions::opDefinitions"},
    {Setting::Feed, "--feed", "feeds"},
    {Setting::FeedFile, "--feed", "a workspace's \"feed\""},
    {Setting::Partial, "--partial", "SaveOptions::partial"},
    {Setting::Watch, "trace --watch", "TraceOptions::watches"},
    {Setting::WatchBefore, "trace --stage before --watch", "Stage::Before and TraceOptions::watches"},
    {Setting::MaxSteps, "--max-steps", "RunOptions::maxSteps"},
    {Setting::MaxNodes, "--max-nodes", "LoadOptions::maxNodes"},
    {Setting::MaxNesting, "--max-nesting", "Limits::maxNesting"},
    {Setting::MaxTensorBytes, "--max-tensor-bytes", "Limits::maxTensorBytes"},
    {Setting::Summary, "switchyard info", "Conversion::outputs()"},
    {Setting::BeamsHelp, "switchyard beams --help", "switchyard beams --help"},
};
static_assert(std::size(settingNames) == static_cast<size_t>(Setting::Count), "Each setting needs a row.");

inline const SettingNames &namesOf(Setting setting)
{
    return *std::ranges::find(settingNames, setting, &SettingNames::setting);
}

inline std::string joinedNames(const Hint &hint, const char *separator)
{
    std::string text;
    for (const std::string &name : hint.names)
        text += (text.empty() ? "" : separator) + name;
    return text;
}

/// --inputs a,b or --set x=false
inline std::string spellAsFlag(const Hint &hint)
{
    std::string argument = joinedNames(hint, ",");
    if (hint.setting == Setting::WatchBefore)
        argument = "'\"" + argument + "\"'";
    else if (!hint.value.empty() || hint.setting == Setting::Shape)
        argument += (argument.empty() ? "" : "=") + hint.value;
    return namesOf(hint.setting).flag + (argument.empty() ? "" : " " + argument);
}

/// ConvertOptions::inputs = {"a", "b"} or ConvertOptions::pins["x"] = false
inline std::string spellAsField(const Hint &hint)
{
    const std::string field = namesOf(hint.setting).field;
    const std::string names = '"' + joinedNames(hint, R"(", ")") + '"';
    const bool isText = hint.setting == Setting::Target || hint.setting == Setting::Take;
    std::string value = isText                           ? '"' + hint.value + '"'
                        : hint.setting == Setting::Shape ? "{" + hint.value + "}"
                                                         : hint.value;
    if (hint.setting == Setting::MaxTrips && !hint.value.empty())
        return field + "[" + names + "] = " + value;
    if ((hint.setting == Setting::Target || hint.setting == Setting::Opset) && !hint.value.empty())
        return field + " = " + value;
    if (hint.names.empty())
        return field + (hint.value.empty() ? "" : " " + hint.value);
    if (hint.setting == Setting::Inputs)
        return field + " = {" + names + "}";
    if (hint.setting == Setting::WatchBefore)
        return field + " = {R\"(" + names + ")\"}";
    for (size_t open = value.find('?'); open != std::string::npos; open = value.find('?'))
        value.replace(open, 1, "-1");
    return field + "[" + names + "] = " + value;
}

} // namespace switchyard
