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
    /// In Python. The dots stand for the argument.
    const char *keyword;
};

inline constexpr SettingNames settingNames[] = {
    {Setting::Outputs, "--outputs", "ConvertOptions::outputs", "outputs=[...]"},
    {Setting::Inputs, "--inputs", "ConvertOptions::inputs", "inputs=[...]"},
    {Setting::Pin, "--set", "ConvertOptions::pins", "pins={...}"},
    {Setting::Shape, "--shape", "ConvertOptions::shapes", "shapes={...}"},
    {Setting::Dimension, "--dim", "ConvertOptions::dims", "dims={...}"},
    {Setting::KeepInputs, "--keep-inputs", "ConvertOptions::keepInputs", "keep_inputs=True"},
    {Setting::Target, "--target", "ConvertOptions::target", "target=..."},
    {Setting::MaxTrips, "--max-trips", "ConvertOptions::maxTrips", "max_trips={...}"},
    {Setting::Take, "--take", "ConvertOptions::takes", "take={...}"},
    {Setting::StateAsIo, "--state-as-io", "ConvertOptions::stateAsIo", "state_as_io=True"},
    {Setting::NoFuse, "--no-fuse", "ConvertOptions::fuse = false", "fuse=False"},
    {Setting::Opset, "--opset", "ConvertOptions::opset", "opset=..."},
    {Setting::Split, "switchyard split", "Conversion::split", "Conversion.split()"},
    {Setting::SplitLoop, "--loop", "SplitOptions::loop", "split(loop=...)"},
    {Setting::Signature, "--signature", "LoadOptions::signature", "load(signature=...)"},
    {Setting::OpDefinitions, "--op-defs", "LoadOptions::opDefinitions", "load(op_defs=[...])"},
    {Setting::Feed, "--feed", "feeds", "feeds={...}"},
    {Setting::FeedFile, "--feed", "a workspace's \"feed\"", "feeds=PATH"},
    {Setting::Partial, "--partial", "SaveOptions::partial", "partial=True"},
    {Setting::Tolerance, "--tolerance", "SaveOptions::tolerance", "tolerance=..."},
    {Setting::Watch, "trace --watch", "TraceOptions::watches", "trace(watch=[...])"},
    {Setting::WatchBefore, "trace --stage before --watch", "Stage::Before and TraceOptions::watches",
     "trace(stage=\"before\", watch=[...])"},
    {Setting::MaxSteps, "--max-steps", "RunOptions::maxSteps", "max_steps=..."},
    {Setting::MaxNodes, "--max-nodes", "LoadOptions::maxNodes", "load(max_nodes=...)"},
    {Setting::MaxNesting, "--max-nesting", "Limits::maxNesting", "set_limits(max_nesting=...)"},
    {Setting::MaxTensorBytes, "--max-tensor-bytes", "Limits::maxTensorBytes", "set_limits(max_tensor_bytes=...)"},
    {Setting::Summary, "switchyard info", "Conversion::outputs()", "Conversion.outputs"},
    {Setting::BeamsHelp, "switchyard beams --help", "switchyard beams --help", "switchyard beams --help"},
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
    const bool takesOneValue =
        hint.setting == Setting::Target || hint.setting == Setting::Opset || hint.setting == Setting::Tolerance;
    if (takesOneValue && !hint.value.empty())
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
