#include "core/passes/flatten/runtime.h"

#include "core/ops/control_flow.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/passes/flatten/unwanted_lists.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

bool alwaysDifferInShape(Value a, Value b)
{
    if (!meetShapes(a.type().shape, b.type().shape))
        return true;
    const Sizes first = sizesOf(a).dims;
    const Sizes second = sizesOf(b).dims;
    for (size_t axis = 0; axis < std::min(first.size(), second.size()); ++axis) {
        if (isAtMost(first[axis] + 1, second[axis]) || isAtMost(second[axis] + 1, first[axis]))
            return true;
    }
    return false;
}

std::string findVaryingResult(const Node &conditional)
{
    const Region &first = *conditional.regions[0];
    for (int i = 0; i < conditional.outputCount(); ++i) {
        for (const Region *other : conditional.regions) {
            if (!isHandle(first.results[i].type().dtype) && alwaysDifferInShape(first.results[i], other->results[i]))
                return fmt::format("wants branches of one shape, but '{}' is {} in {} and {} in {}",
                                   conditional.output(i).name(), shapeTextOf(first.results[i]), first.label(),
                                   shapeTextOf(other->results[i]), other->label());
        }
    }
    return {};
}

std::string findVaryingCarried(const LoopForm &form)
{
    for (int i = 0; i < form.carriedCount; ++i) {
        const Value carried = form.parameter(i);
        const Value next = form.next(i);
        if (isHandle(carried.type().dtype))
            continue;
        const bool isJoined = meaningOf(*next.node) == Meaning::Concat;
        const bool grows =
            isJoined && std::ranges::count(next.node->inputs, carried) > 0 && next.node->inputs.size() > 1;
        const bool hasWidened =
            carried.type().shape != form.first(i).type().shape && (next.type().shape.hasRank() || isJoined);
        if (grows || hasWidened || alwaysDifferInShape(carried, next))
            return fmt::format("wants carried values of a fixed shape, but '{}' may not stay {}", carried.name(),
                               shapeTextOf(form.first(i)));
    }
    return {};
}

std::string findWideCondition(const Node &node)
{
    const LoopForm form = loopForm(node);
    const Value conditions[] = {isConditional(roleOf(node)) ? node.inputs[0] : Value(), form.firstCondition,
                                form.nextCondition, form.condition ? form.condition->results[0] : Value()};
    for (const Value &condition : conditions) {
        if (condition && condition.type().shape.rank() > 0)
            return fmt::format("wants a scalar condition, but '{}' is {}", condition.name(), shapeTextOf(condition));
    }
    return {};
}

/// What follows the runtime's name.
std::string findDemand(const Node &node, const Runtime &runtime)
{
    const Role role = roleOf(node);
    if (!runtime.hasLoops && iterates(node))
        return "has no loops";
    if (!runtime.hasConditionals && isConditional(role))
        return "has no conditionals";
    if ((!runtime.hasLists || node.attributes.find(unwantedListAttribute)) && usesList(node))
        return "has no lists, sequences or optionals";
    // No file does without constants and copies, so a runtime's list of ops need not name them.
    if (role != Role::Constant && role != Role::Identity && runtime.lacks(node.op))
        return "lacks that op";
    if (!isConditional(role) && !isLoop(node))
        return {};
    std::string demand;
    if (!runtime.allowsShapesToVary)
        demand = isLoop(node) ? findVaryingCarried(loopForm(node)) : findVaryingResult(node);
    return demand.empty() && runtime.needsScalarConditions ? findWideCondition(node) : demand;
}

} // namespace

bool usesList(const Node &node)
{
    const Role role = roleOf(node);
    const auto isDataset = [](Value input) { return input && meaningOf(*input.node) == Meaning::MakeDataset; };
    if (role == Role::Identity || isControlFlow(role) || meaningOf(node) == Meaning::MakeDataset
        || std::ranges::any_of(node.inputs, isDataset))
        return false;
    const auto isList = [&node](const ValueType &type) {
        return type.dtype == DType::Variant
               || (effectOf(node) == Effect::Chained && type.elementDType != DType::Unknown);
    };
    return std::ranges::any_of(node.outputs, isList)
           || std::ranges::any_of(node.inputs, [&](Value input) { return input && isList(input.type()); });
}

std::string objectionTo(const Node &node, const Runtime &runtime)
{
    const std::string demand = findDemand(node, runtime);
    return demand.empty() ? demand : fmt::format("the target '{}' {}", runtime.name, demand);
}

} // namespace switchyard
