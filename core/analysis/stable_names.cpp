#include "core/analysis/stable_names.h"

#include "core/analysis/value_names.h"
#include "core/ops/control_flow.h"
#include "core/ops/signatures.h"
#include "core/support/text.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

namespace switchyard {
namespace {

constexpr std::string_view firstNamesAttribute = "_switchyard_first_names";
constexpr size_t maxStableNameLength = 24;
/// Bounds both the recursion and the work.
constexpr int maxStableExpressionDepth = 5;
constexpr int maxStableChainLength = 32;
constexpr size_t maxNodesSearched = 300;

/// One variable of a While.
struct LoopVariable {
    const Node *loop = nullptr;
    size_t index = 0;

    Value first() const { return sourceOf(loop->inputs[index]); }
    Value parameter() const { return loopForm(*loop).body->parameters[index]->output(); }
    Value next() const { return sourceOf(loopForm(*loop).body->results[index]); }

    /// Those of the first value and of its node, as they were before any twin took its place.
    std::vector<std::string> firstNames() const
    {
        return parameter().node->attributeOr(firstNamesAttribute, std::vector{first().name(), first().node->name});
    }

    /// Whether the loop also uses this variable's first value unchanged. The search is cut short in a large loop.
    bool isFirstValueUsedInside() const
    {
        for (size_t other = 0; other < std::min<size_t>(loop->inputs.size(), maxStableChainLength); ++other) {
            const LoopVariable sibling{loop, other};
            if (sibling.first() == first() && sibling.next() == sibling.parameter())
                return other != index;
        }
        std::vector<const Region *> regions(loop->regions.begin(), loop->regions.end());
        for (size_t next = 0, looked = 0; next < regions.size() && looked < maxNodesSearched; ++next) {
            for (const Node *node : regions[next]->nodes | std::views::take(maxNodesSearched)) {
                if (std::ranges::any_of(node->inputs, [&](Value input) { return input && sourceOf(input) == first(); }))
                    return true;
                regions.insert(regions.end(), node->regions.begin(), node->regions.end());
                ++looked;
            }
        }
        return false;
    }

    bool isCounter() const
    {
        const Node &step = *next().node;
        return isInteger(parameter().type().dtype) && constantOf(*first().node) && meaningOf(step) == Meaning::Add
               && step.inputs.size() == 2 && sourceOf(step.inputs[0]) == parameter()
               && constantOf(*sourceOf(step.inputs[1]).node);
    }
};

std::optional<LoopVariable> asLoopVariable(const Node &node)
{
    const Node *loop = node.isParameter() && node.parent ? node.parent->owner : nullptr;
    if (!loop || !loopForm(*loop).condition)
        return std::nullopt;
    return LoopVariable{loop, static_cast<size_t>(parameterIndex(node))};
}

/// The bodies of the loops around a node, the nearest first.
std::vector<const Region *> bodiesAround(const Node &node)
{
    std::vector<const Region *> bodies;
    const Region *outer = node.parent;
    for (int step = 0; outer && step < maxStableChainLength; ++step, outer = outer->enclosing()) {
        if (outer->kind == RegionKind::Body)
            bodies.push_back(outer);
    }
    return bodies;
}

/// The best name for a variable, which may clash with another's; "" if there is no good one.
std::string preferredName(LoopVariable variable, int depth)
{
    const std::string own = lastPartOf(variable.parameter().node->name);
    if (variable.parameter().name() != variable.parameter().node->name)
        return variable.parameter().name();
    const Value first = variable.first();
    const std::vector<std::string> firstNames = variable.firstNames();
    const std::string firstName = lastPartOf(firstNames[0]);
    if (roleOf(*first.node) == Role::Input)
        return variable.isFirstValueUsedInside() ? firstName + "'" : firstName;
    if (own.ends_with("loop_counter") || own.ends_with("maximum_iterations"))
        return own.ends_with("counter") ? "counter" : "limit";
    if (const std::optional<LoopVariable> outer = asLoopVariable(*first.node); outer && depth > 0) {
        if (const std::string name = preferredName(*outer, depth - 1); !name.empty())
            return variable.next() == variable.parameter() ? name : name + "'";
    }
    if (!isGenericName(own))
        return own;
    if (opOf(*first.node).effect == Effect::Chained || first.type().dtype == DType::Variant)
        return first.type().dtype == DType::Variant ? "list" : "array";
    if (!isGenericName(firstName) && !first.node->isParameter()
        && !isNamedAfterOp(lastPartOf(firstNames[1]), *first.node))
        return firstName == "iteration_counter" ? "counter" : firstName;
    const size_t nesting = bodiesAround(*variable.loop).size();
    return variable.isCounter() && nesting < 3 ? std::string(1, "ijk"[nesting]) : "";
}

/// `preferredAt` gives the preferred name of each variable of the same loop.
std::string loopVariableName(LoopVariable variable, const std::function<std::string(size_t)> &preferredAt)
{
    const std::string name = preferredAt(variable.index);
    if (name.empty()) {
        // Numbered through the loops around it, so that an inner variable cannot be taken for an outer one.
        size_t number = variable.index;
        for (const Region *body : bodiesAround(*variable.loop))
            number += body->parameters.size();
        return "v" + std::to_string(number);
    }
    int namesakes = 0;
    for (size_t other = variable.index - std::min<size_t>(variable.index, maxStableChainLength); other < variable.index;
         ++other)
        namesakes += preferredAt(other) == name;
    return namesakes == 0 ? name : name + "#" + std::to_string(namesakes + 1);
}

/// A dataset's function takes an element, and then the node's `other_arguments`. "" for any other parameter.
std::string argumentName(const Node &parameter)
{
    const Region &function = *parameter.parent;
    if (function.kind != RegionKind::Function || meaningOf(*function.owner) != Meaning::MakeDataset)
        return {};
    const Node &owner = *function.owner;
    Values captured;
    for (int i = 0; i < std::ssize(owner.inputs); ++i) {
        if (const ArgumentSignature *argument = placeOfInput(owner, i).argument;
            argument && argument->name == "other_arguments")
            captured.push_back(owner.inputs[i]);
    }
    const size_t fromEnd = function.parameters.end() - std::ranges::find(function.parameters, &parameter);
    if (fromEnd <= captured.size())
        return lastPartOf(sourceOf(captured[captured.size() - fromEnd]).name());
    return function.parameters.size() == captured.size() + 1 ? "element" : "";
}

std::string unboundedName(Value value)
{
    const Node &node = *value.node;
    if (const std::optional<LoopVariable> variable = asLoopVariable(node))
        return loopVariableName(
            *variable, [&](size_t index) { return preferredName({variable->loop, index}, maxStableExpressionDepth); });
    std::string name = node.isParameter() && node.parent ? argumentName(node) : "";
    if (name.empty())
        name = lastPartOf(value.name());
    if (node.regions.empty() || !isGenericName(name))
        return name;
    return lastPartOf(node.name) + (node.outputCount() > 1 ? ":" + std::to_string(value.index) : "");
}

} // namespace

std::string stableName(Value value)
{
    return nameTail(unboundedName(sourceOf(value)), maxStableNameLength);
}

std::vector<std::string> stableVariableNames(const Node &loop)
{
    const LoopForm form = loopForm(loop);
    std::vector<std::string> names;
    std::set<std::string> taken;
    std::vector<std::string> preferred;
    const auto preferredAt = [&preferred](size_t index) { return preferred[index]; };
    for (int i = 0; i < form.carriedCount; ++i) {
        const Value variable = form.parameter(i);
        const LoopVariable own{&loop, static_cast<size_t>(i)};
        if (form.condition)
            preferred.push_back(preferredName(own, maxStableExpressionDepth));
        const std::string name = variable.name() != variable.node->name ? variable.name()
                                 : form.condition ? nameTail(loopVariableName(own, preferredAt), maxStableNameLength)
                                                  : stableName(variable);
        names.push_back(taken.insert(name).second ? name : variable.node->name);
    }
    return names;
}

void keepStableName(const Node &loop, int variable)
{
    if (!loopForm(loop).condition)
        return;
    const LoopVariable kept{&loop, static_cast<size_t>(variable)};
    kept.parameter().node->attributes.set(firstNamesAttribute, kept.firstNames());
}

} // namespace switchyard
