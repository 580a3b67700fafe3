#include "core/views/hint_actions.h"

#include "core/support/error.h"
#include "core/support/parse_number.h"
#include "core/support/text.h"
#include "core/workspace/workspace_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

namespace switchyard {
namespace {

struct Field {
    const char *label = nullptr;
    const char *example = "";
};

struct Rule {
    Setting setting;
    /// The title when the hint names nothing, and when it does. `joiner` leads up to a value.
    const char *title;
    const char *titleWithNames;
    const char *joiner;
    /// A field with no label is never asked for.
    Field name;
    Field value;
    void (*apply)(ModelOptions &, const std::vector<std::string> &names, const std::string &value);
};

template <class Number>
Number countFrom(const std::string &text)
{
    const std::optional<Number> count = parseNumber<Number>(text);
    if (!count || *count < 0)
        throw Error("'" + text + "' is no count.", "Give a whole number, such as 16.");
    return *count;
}

std::span<const Rule> allRules()
{
    using Names = const std::vector<std::string> &;
    using Text = const std::string &;
    constexpr Field tensors = {"Tensors", "names, with commas between"};
    constexpr Field input = {"Name", "of an input"};
    constexpr Field none;
    static const Rule rules[] = {
        {Setting::Outputs, "Choose Outputs", "Output Only {}", "", tensors, none,
         [](ModelOptions &to, Names names, Text) { to.outputs = names; }},
        {Setting::Inputs, "Cut the Graph", "Cut at {}", "", tensors, none,
         [](ModelOptions &to, Names names, Text) {
             std::ranges::copy_if(names, std::back_inserter(to.inputs),
                                  [&to](Text name) { return std::ranges::count(to.inputs, name) == 0; });
         }},
        {Setting::Pin, "Pin an Input", "Pin {}", " to ", input,
         Field{"Value", "a number, true, or a list such as [1, 2]"},
         [](ModelOptions &to, Names names, Text value) { to = overlaid(to, {.pins = {{names[0], Literal{value}}}}); }},
        {Setting::Shape, "Pin a Shape", "Pin the Shape of {}", "", input, Field{"Dimensions", "1,?,3 or batch,?,3"},
         [](ModelOptions &to, Names names, Text value) {
             to = overlaid(to, {.shapes = {{names[0], parseNamedShape(value)}}});
         }},
        {Setting::Dimension, "Pin or Bound a Dimension", "Pin or Bound {}", " to ", Field{"Name", "of a dimension"},
         Field{"Sizes", "8, or a range such as 1..4096"},
         [](ModelOptions &to, Names names, Text value) { to.dimensions[names[0]] = parseDimensionRange(value); }},
        {Setting::KeepInputs, "Keep Unneeded Inputs", "", "", none, none,
         [](ModelOptions &to, Names, Text) { to.keepInputs = true; }},
        {Setting::Target, "Choose the Target", "", ": ", none,
         Field{"Target", "onnxruntime, tensorrt, flat or a JSON file"},
         [](ModelOptions &to, Names, Text value) { to.fit.target = value; }},
        {Setting::MaxTrips, "Bound Every Loop", "Bound {}", " to ", none, Field{"Most trips", "16"},
         [](ModelOptions &to, Names names, Text value) {
             to.fit.maxTrips[names.empty() ? "" : names[0]] = countFrom<int64_t>(value);
         }},
        {Setting::Take, "Take a Branch", "Take a Branch of {}", ": ", Field{"Name", "of a conditional"},
         Field{"Branch", "then, else or a case's number"},
         [](ModelOptions &to, Names names, Text value) { to.fit.takes[names[0]] = value; }},
        {Setting::StateAsIo, "Make State Inputs and Outputs", "", "", none, none,
         [](ModelOptions &to, Names, Text) { to.fit.stateAsIo = true; }},
        {Setting::NoFuse, "Keep Recurrent Loops", "", "", none, none,
         [](ModelOptions &to, Names, Text) { to.fit.fuse = false; }},
        {Setting::Opset, "Set the Opset", "", " to ", none, Field{"Opset", "empty for the usual one"},
         [](ModelOptions &to, Names, Text value) { to.fit.opset = value.empty() ? 0 : countFrom<int>(value); }},
        {Setting::OpDefinitions, "Declare Ops", "", ": ", none, Field{"File", "the path of an OpList"},
         [](ModelOptions &to, Names, Text value) { to.opDefinitions.emplace_back(value); }},
        {Setting::MaxNodes, "Set the Limit on Nodes", "", " to ", none, Field{"Most nodes", "2000000"},
         [](ModelOptions &to, Names, Text value) { to.maxNodes = countFrom<int64_t>(value); }}};
    return rules;
}

const Rule *ruleFor(Setting setting)
{
    const auto found = std::ranges::find(allRules(), setting, &Rule::setting);
    return found == allRules().end() ? nullptr : &*found;
}

/// A tensor may well be called X, so only these words stand for a name.
bool lacksName(const Hint &hint)
{
    constexpr std::string_view standIns[] = {"NAME", "INPUT", "LOOP", "IF"};
    return hint.names.empty() || std::ranges::count(standIns, hint.names[0]) > 0;
}

/// A shape in a hint may be only an example.
bool lacksValue(const Hint &hint)
{
    static const RE2 wordInCapitals(R"(\b[A-Z]+\b)");
    return hint.value.empty() || hint.setting == Setting::Shape || RE2::PartialMatch(hint.value, wordInCapitals);
}

std::vector<std::string> namesIn(const std::string &answer)
{
    std::vector<std::string> names;
    for (const absl::string_view name : absl::StrSplit(answer, ',', absl::SkipWhitespace()))
        names.emplace_back(absl::StripAsciiWhitespace(name));
    if (names.empty())
        throw Error("No name was given.", "The inspector shows the name of the selected node.");
    return names;
}

} // namespace

void HintAction::apply(ModelOptions &options, std::vector<std::string> answers) const
{
    const Rule &rule = *ruleFor(hint.setting);
    SWITCHYARD_ASSERT(answers.size() == questions.size());
    const std::vector<std::string> names = !lacksName(hint)  ? hint.names
                                           : rule.name.label ? namesIn(answers.front())
                                                             : std::vector<std::string>();
    rule.apply(options, names, rule.value.label && lacksValue(hint) ? answers.back() : hint.value);
}

std::optional<HintAction> actionFor(const Hint &hint)
{
    const Rule *rule = ruleFor(hint.setting);
    if (!rule)
        return std::nullopt;
    HintAction action = {hint, rule->title, {}};
    if (!lacksName(hint) && *rule->titleWithNames)
        action.title = fmt::format(fmt::runtime(rule->titleWithNames), nameTail(absl::StrJoin(hint.names, ", "), 28));
    if (rule->name.label && lacksName(hint))
        action.questions.push_back({rule->name.label, "", rule->name.example});
    if (!rule->value.label)
        return action;
    if (lacksValue(hint)) {
        // "N,3" is worth editing, but "N" or "1..N" is not.
        const bool isList = hint.value.find(',') != std::string::npos;
        action.questions.push_back({rule->value.label, isList ? hint.value : "", rule->value.example});
    } else {
        action.title += rule->joiner + hint.value;
    }
    return action;
}

std::vector<HintAction> actionsFor(const Remedy &remedy)
{
    std::vector<HintAction> actions;
    for (const Hint &hint : remedy.hints()) {
        if (std::optional<HintAction> action = actionFor(hint);
            action && std::ranges::count(actions, hint, &HintAction::hint) == 0)
            actions.push_back(std::move(*action));
    }
    return actions;
}

} // namespace switchyard
