#include "core/analysis/deciding_inputs.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/sizes/value_sizes.h"

#include <fmt/core.h>

#include <set>

namespace switchyard {
namespace {

constexpr size_t maxValuesVisited = 2000;

/// The values that `value` is computed from, following edges both into and out of regions.
Values sourcesOf(Value value)
{
    const Node &node = *value.node;
    const Node *owner = node.isParameter() ? node.parent->owner : &node;
    if (isLoop(*owner)) {
        const LoopForm form = loopForm(*owner);
        const int index = node.isParameter() ? parameterIndex(node) - form.firstParameter : value.index;
        if (index >= 0 && index < form.carriedCount) {
            Values sources = {owner->inputs[form.firstInput + index], form.body->results[form.firstResult + index]};
            if (!node.isParameter() && form.condition)
                sources.push_back(form.condition->results[0]);
            return sources;
        }
    }
    Values sources(owner->inputs.begin(), owner->inputs.end());
    for (const Region *region : node.regions) {
        if (region->kind != RegionKind::Function && value.index < std::ssize(region->results))
            sources.push_back(region->results[value.index]);
    }
    return sources;
}

/// Whether the input's elements may decide the shape of the node's outputs. That holds for a conditional's predicate,
/// for the inputs of an op like NonZero, and for integers after input 0, which are often sizes or axes.
bool valueDecidesShape(const Node &node, Value input)
{
    if (opOf(node).isSizedByValues)
        return true;
    if (isConditional(roleOf(node)))
        return input == node.inputs[0];
    return node.regions.empty() && !node.isParameter() && input != node.inputs[0] && isInteger(input.type().dtype)
           && input.type().shape.rank() <= 1;
}

/// Empty unless the predicate is an expression over the inputs' dimensions and nothing else.
std::vector<DecidingInput> findDecidingDimensions(const Graph &graph, Value predicate)
{
    std::vector<DecidingInput> found;
    const Sizes elements = sizesOf(predicate).elements;
    for (const Symbol *symbol : elements.size() == 1 ? elements[0].symbols() : std::vector<const Symbol *>()) {
        const auto input = std::ranges::find_if(graph.inputs, [symbol](const GraphInput &candidate) {
            return std::ranges::count(sizesOf(candidate.node->output()).dims, Size(*symbol)) > 0;
        });
        if (input == graph.inputs.end())
            return {};
        found.push_back({input->node, true, symbol->name});
    }
    return found;
}

} // namespace

std::vector<DecidingInput> findDecidingInputs(const Graph &graph, const Node &conditional)
{
    std::vector<DecidingInput> found = findDecidingDimensions(graph, conditional.inputs[0]);
    if (!found.empty())
        return found;
    std::vector<std::pair<Value, bool>> queue = {{conditional.inputs[0], false}};
    std::set<std::pair<uint64_t, bool>> seen;
    for (size_t next = 0; next < std::min(queue.size(), maxValuesVisited); ++next) {
        const auto [value, shapeOnly] = queue[next];
        const Node &node = *value.node;
        const Role role = roleOf(node);
        const bool isRandom = opOf(node).isRandom && isStateful(node) && !shapeOnly;
        if (role == Role::Input || role == Role::Variable || isRandom || !isKnown(node)) {
            const auto known = std::ranges::find(found, &node, &DecidingInput::node);
            if (known == found.end())
                found.push_back({&node, shapeOnly});
            else
                known->shapeOnly = known->shapeOnly && shapeOnly;
            continue;
        }
        for (const Value &source : sourcesOf(value)) {
            if (!source)
                continue;
            const bool shape = meaningOf(node) == Meaning::ShapeOf || (shapeOnly && !valueDecidesShape(node, source));
            if (!(shape && source.type().shape.isFullyKnown()) && seen.emplace(keyOf(source), shape).second)
                queue.emplace_back(source, shape);
        }
    }
    return found;
}

Remedy adviceToRuleOut(const Graph &graph, const Node &node)
{
    for (const Region *region = node.parent; region->owner; region = region->enclosing()) {
        const Node &owner = *region->owner;
        Remedy pins;
        for (const DecidingInput &deciding :
             isConditional(roleOf(owner)) ? findDecidingInputs(graph, owner) : std::vector<DecidingInput>()) {
            const auto input = std::ranges::find(graph.inputs, deciding.node, &GraphInput::node);
            if (input == graph.inputs.end() || deciding.shapeOnly) {
                pins = {};
                break;
            }
            const bool isPredicate = owner.inputs[0].node == input->node && roleOf(owner) == Role::If;
            const char *otherSide = region->kind == RegionKind::Then ? "false" : "true";
            pins += Remedy(" {}", {Setting::Pin, {input->name}, isPredicate ? otherSide : "VALUE"});
        }
        if (!pins.empty())
            return fmt::format("If you do not need '{}:{}', rule it out with", owner.name, region->label()) + pins
                   + ".";
    }
    return {};
}

std::string describe(const DecidingInput &input)
{
    const Role role = roleOf(*input.node);
    const std::string kind = !input.dimension.empty() ? "the dimension " + input.dimension + " of"
                             : input.shapeOnly        ? "the shape of"
                             : role == Role::Input    ? "the input"
                             : role == Role::Variable ? "the variable"
                             : isKnown(*input.node)   ? "the random op"
                                                      : "the unknown op";
    return kind + " '" + input.node->name + "'";
}

} // namespace switchyard
