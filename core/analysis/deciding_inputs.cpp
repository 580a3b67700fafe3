#include "core/analysis/deciding_inputs.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

#include <utility>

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

} // namespace

/// Empty unless the predicate is an expression over the inputs' dimensions and nothing else.
std::vector<DecidingInput> DecidingInputFinder::findDimensions(Value predicate)
{
    const Sizes elements = sizesOf(predicate).elements;
    const std::vector<const Symbol *> symbols =
        elements.size() == 1 ? elements[0].symbols() : std::vector<const Symbol *>();
    if (!symbols.empty() && !m_inputOfDimension) {
        m_inputOfDimension.emplace();
        for (const GraphInput &input : m_graph.inputs) {
            for (const Size &dim : sizesOf(input.node->output()).dims)
                m_inputOfDimension->emplace(dim.key(), input.node);
        }
    }
    std::vector<DecidingInput> found;
    for (const Symbol *symbol : symbols) {
        const Node *input = valueOr(*m_inputOfDimension, Size(*symbol).key(), nullptr);
        if (!input)
            return {};
        found.push_back({input, true, symbol->name});
    }
    return found;
}

int DecidingInputFinder::stepAt(Value value, bool shapeOnly)
{
    const auto [found, isNew] = m_stepOf[shapeOnly].try_emplace(keyOf(value), m_steps.size());
    if (isNew)
        m_steps.push_back({value, shapeOnly});
    return found->second;
}

void DecidingInputFinder::explore(int step)
{
    const Value value = m_steps[step].value;
    const bool shapeOnly = m_steps[step].shapeOnly;
    const Node &node = *value.node;
    const Role role = roleOf(node);
    const bool isRandom = opOf(node).isRandom && isStateful(node) && !shapeOnly;
    const bool decides = role == Role::Input || role == Role::Variable || isRandom || !isKnown(node);
    SmallVector<int, 2> sources;
    for (const Value &source : decides ? Values() : sourcesOf(value)) {
        if (!source)
            continue;
        const bool shape = meaningOf(node) == Meaning::ShapeOf || (shapeOnly && !valueDecidesShape(node, source));
        if (!(shape && source.type().shape.isFullyKnown()))
            sources.push_back(stepAt(source, shape));
    }
    m_steps[step].isExplored = true;
    m_steps[step].decides = decides;
    m_steps[step].sources = std::move(sources);
}

std::vector<DecidingInput> DecidingInputFinder::find(const Node &conditional)
{
    std::vector<DecidingInput> found = findDimensions(conditional.inputs[0]);
    if (!found.empty())
        return found;
    ++m_search;
    std::unordered_map<const Node *, size_t> places;
    m_queue.assign(1, stepAt(conditional.inputs[0], false));
    for (size_t next = 0; next < m_queue.size(); ++next) {
        if (!m_steps[m_queue[next]].isExplored)
            explore(m_queue[next]);
        const Step &step = m_steps[m_queue[next]];
        if (step.decides) {
            const auto [place, isNew] = places.try_emplace(step.value.node, found.size());
            if (isNew)
                found.push_back({step.value.node, true});
            found[place->second].shapeOnly &= step.shapeOnly;
        }
        for (const int source : step.sources) {
            if (m_queue.size() == maxValuesVisited)
                break;
            if (std::exchange(m_steps[source].lastSearch, m_search) != m_search)
                m_queue.push_back(source);
        }
    }
    return found;
}

std::vector<DecidingInput> findDecidingInputs(const Graph &graph, const Node &conditional)
{
    return DecidingInputFinder(graph).find(conditional);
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
