#include "core/passes/structure/guards.h"

#include "core/analysis/effects.h"
#include "core/ops/op.h"
#include "core/support/disjoint_sets.h"

#include <fmt/format.h>

#include <unordered_set>

namespace switchyard {

bool isSwitch(const Node &node)
{
    return roleOf(node) == Role::Switch || roleOf(node) == Role::SwitchN;
}

Guards::Guards(const Region &region, const LocalCaptures &captures)
    : m_captures(captures), m_labels(region.nodes.size())
{
    labelAll(region);
    if (m_warnings.empty())
        return;
    m_relatesPredicates = true;
    labelAll(region);
}

void Guards::labelAll(const Region &region)
{
    m_tree = {};
    m_labels.clear();
    m_plans.clear();
    m_frameTests.clear();
    m_warnings.clear();
    for (const Node *node : region.nodes)
        label(*node);
    for (const Value &result : region.results) {
        if (of(result) != GuardTree::never)
            continue;
        m_labels[result.node->id].mustStay = true;
        m_warnings.push_back({.node = result.node->name,
                              .cause = "It needs both sides of one predicate, so it never has a value.",
                              .remedy = "Join the two sides with a Merge."});
    }
    spreadMustStay(region);
}

const Guards::Label *Guards::find(const Node &node) const
{
    const auto found = m_labels.find(node.id);
    return found == m_labels.end() ? nullptr : &found->second;
}

Guard Guards::of(Value value) const
{
    const Label *label = find(*value.node);
    if (!label)
        return GuardTree::always;
    if (label->fork >= 0)
        return m_tree.fork(label->fork).firstSide + (value.index ^ label->isOpposite);
    return label->liveOutput < 0 || label->liveOutput == value.index ? label->guard : GuardTree::never;
}

Value Guards::sourceOf(Value value) const
{
    const Label *label = find(*value.node);
    if (!label || !label->source)
        return value;
    // A predicate that has passed its own test is a new one, so that a cond inside a cond on it stays a cond.
    const std::optional<int> test = isSwitch(*value.node) ? m_tree.findTest({label->source}) : std::nullopt;
    const Guard guard = of(value);
    return test && guard != GuardTree::never && m_tree.sideTaken(guard, *test) ? value : label->source;
}

std::vector<Node *> Guards::extraWaitsOf(const Node &gate) const
{
    std::vector<Node *> waits = gate.controlInputs;
    if (const Label *predicate = find(*gate.inputs[1].node);
        predicate && (predicate->waitsOnTheWay || m_relatesPredicates))
        waits.push_back(gate.inputs[1].node);
    return waits;
}

void Guards::label(const Node &node)
{
    Label label;
    const Role role = roleOf(node);
    forEachDependency(node, m_captures, [&](const Node &source) {
        if (const Label *found = find(source))
            label.distance = std::max(label.distance, found->distance + 1);
    });
    if (role == Role::Merge) {
        labelMerge(node, label);
    } else if (role != Role::ControlTrigger) {
        for (const Value &input : node.inputs)
            label.guard = input ? m_tree.both(label.guard, of(input)) : label.guard;
        for (const Value &captured : m_captures.of(node))
            label.guard = m_tree.both(label.guard, of(captured));
        for (const Node *control : node.controlInputs)
            label.guard = m_tree.both(label.guard, of(*control));
    }
    if ((isSwitch(node) || (role == Role::Identity && node.inputs.size() == 1)) && !isRef(node.inputs[0])) {
        const Label *before = find(*node.inputs[0].node);
        label.source = sourceOf(node.inputs[0]);
        label.waitsOnTheWay = !node.controlInputs.empty() || (before && before->waitsOnTheWay);
    }
    if (isSwitch(node))
        labelSwitch(node, label);
    else if (isDataflowControl(role) && role != Role::Merge)
        labelFrameEdge(node, label);
    m_labels[node.id] = label;
}

/// Replaces `not p`, or a test of which input a Merge on p took, by p. Returns false for any other predicate.
bool Guards::restate(Value &predicate, bool &isOpposite) const
{
    const Node &node = *predicate.node;
    if (!find(node))
        return false;
    if (meaningOf(node) == Meaning::Not && !isRef(node.inputs[0])) {
        predicate = sourceOf(node.inputs[0]);
        isOpposite = !isOpposite;
        return true;
    }
    // The gradient of a Merge tests which input it took.
    for (int position = 0; position < 2 && meaningOf(node) == Meaning::Equal; ++position) {
        const Value index = sourceOf(node.inputs[position]);
        const Tensor *wanted = constantOf(*sourceOf(node.inputs[1 - position]).node);
        const auto plan = m_plans.find(index.node->id);
        if (index.index != 1 || !wanted || wanted->rank() != 0 || plan == m_plans.end()
            || plan->second.steps.size() != 1)
            continue;
        const MergePlan::Step &step = plan->second.steps[0];
        const auto side = std::ranges::find(step.sources, wanted->toInt(), &MergePlan::Source::index);
        if (m_tree.test(step.test).isCase || !m_tree.test(step.test).predicate || side == step.sources.end())
            continue;
        predicate = m_tree.test(step.test).predicate;
        isOpposite ^= side == step.sources.begin();
        return true;
    }
    return false;
}

void Guards::labelSwitch(const Node &gate, Label &label)
{
    if (label.guard == GuardTree::never)
        return;
    const bool isCase = roleOf(gate) == Role::SwitchN;
    Value predicate = sourceOf(gate.inputs[1]);
    while (m_relatesPredicates && !isCase && restate(predicate, label.isOpposite)) {
    }
    const int test = m_tree.testOf({predicate, gate.outputCount(), isCase});
    if (const std::optional<int> taken = m_tree.sideTaken(label.guard, test))
        label.liveOutput = *taken ^ label.isOpposite;
    else
        label.fork = m_tree.forkUnder(label.guard, test);
}

void Guards::labelFrameEdge(const Node &node, Label &label)
{
    label.mustStay = true;
    if (label.guard == GuardTree::never)
        return;
    if (roleOf(node) == Role::Enter) {
        const auto [test, isNew] = m_frameTests.try_emplace(node.attributeOr<std::string>("frame_name", {}));
        test->second = isNew ? m_tree.makeOpaqueTest() : test->second;
        label.guard = m_tree.with(label.guard, {test->second, 0});
    } else if (roleOf(node) == Role::Exit) {
        for (bool left = false; !left && label.guard != GuardTree::always; label.guard = m_tree.parentOf(label.guard))
            left = !m_tree.test(m_tree.lastChoice(label.guard).test).predicate;
    }
}

std::optional<MergePlan> Guards::planRace(const Node &merge, const std::vector<Guard> &inputs)
{
    if (inputs.size() != 2 || inputs[0] == inputs[1])
        return std::nullopt;
    const int open = m_tree.encloses(inputs[0], inputs[1]) ? 0 : 1;
    const int guarded = 1 - open;
    if (!m_tree.encloses(inputs[open], inputs[guarded]))
        return std::nullopt;
    for (const GuardTree::Choice choice : m_tree.choicesBelow(inputs[open], inputs[guarded])) {
        if (!m_tree.test(choice.test).predicate)
            return std::nullopt;
    }
    const auto distance = [&](int index) {
        const Label *label = find(*merge.inputs[index].node);
        return label ? label->distance : 0;
    };
    const int first = distance(open) <= distance(guarded) ? open : guarded;
    m_warnings.push_back(
        {.node = merge.name,
         .cause = fmt::format("No Switch keeps '{}' apart from '{}', so TensorFlow takes whichever arrives first. The "
                              "converted graph takes '{}', whose path is shorter, whenever it has a value.",
                              merge.inputs[open].name(), merge.inputs[guarded].name(), merge.inputs[first].name()),
         .remedy = "To choose by the predicate, feed them from opposite outputs of a Switch."});
    return first == open ? MergePlan{.result = {open}, .guard = inputs[open]}
                         : planPreference(m_tree, inputs, guarded, open);
}

void Guards::labelMerge(const Node &merge, Label &label)
{
    std::vector<Guard> inputs;
    for (const Value &input : merge.inputs) {
        if (roleOf(*input.node) == Role::NextIteration)
            label.mustStay = true;
        else
            inputs.push_back(of(input));
    }
    std::optional<MergePlan> plan = planMerge(m_tree, inputs);
    if (!plan && !label.mustStay)
        plan = planRace(merge, inputs);
    if (plan) {
        label.guard = plan->guard;
        m_plans[merge.id] = std::move(*plan);
        return;
    }
    label.mustStay = true;
    std::erase(inputs, GuardTree::never);
    label.guard = inputs[0];
    for (const Guard guard : inputs)
        label.guard = m_tree.commonAncestor(label.guard, guard);
    const auto isFollowed = [&](Guard guard) {
        return std::ranges::all_of(m_tree.choicesBelow(label.guard, guard), [this](GuardTree::Choice choice) {
            return bool(m_tree.test(choice.test).predicate);
        });
    };
    if (std::ranges::all_of(inputs, isFollowed))
        m_warnings.push_back({.node = merge.name,
                              .cause = "Its inputs are not the branches of one choice: two can be live together, so "
                                       "that the result depends on which arrives first, or else none is.",
                              .remedy = "Feed them from opposite outputs of a Switch."});
    if (!std::ranges::count(inputs, label.guard))
        label.guard = m_tree.with(label.guard, {m_tree.makeOpaqueTest(), 0});
}

/// A Merge that stays unconverted relies on dead tensors, which an If never gives. So every node that is linked to it
/// by edges that may be dead stays unconverted too.
void Guards::spreadMustStay(const Region &region)
{
    if (std::ranges::none_of(region.nodes, [this](const Node *node) { return mustStay(*node); }))
        return;
    DisjointSets linked;
    for (const Node *node : region.nodes) {
        const auto link = [&](const Node &source, Guard guard) {
            if (guard != GuardTree::always)
                linked.unite(static_cast<int>(source.id), static_cast<int>(node->id));
        };
        for (const Value &input : node->inputs)
            link(*input.node, of(input));
        for (const Value &captured : m_captures.of(*node))
            link(*captured.node, of(captured));
        for (const Node *control : node->controlInputs)
            link(*control, of(*control));
    }
    std::unordered_set<int> staying;
    for (const Node *node : region.nodes) {
        if (mustStay(*node))
            staying.insert(linked.find(static_cast<int>(node->id)));
    }
    for (const Node *node : region.nodes)
        m_labels[node->id].mustStay = staying.contains(linked.find(static_cast<int>(node->id)));
}

} // namespace switchyard
