#include "core/passes/structure/merge_plan.h"

#include <ranges>

namespace switchyard {
namespace {

using Choice = GuardTree::Choice;
using Choices = std::vector<Choice>;

/// Finding nested choices among a Merge's inputs takes cubic time. A choice on one predicate has no such limit.
constexpr size_t maxInputsInATree = 256;

struct Candidate {
    /// Below the common guard, in the order of their path.
    Choices choices;
    MergePlan::Source source;
};

/// Joins one set of candidates that differ only in the side of one test, and cover all its sides. Inner tests are
/// tried first.
bool joinSiblings(const GuardTree &tree, std::vector<Candidate> &candidates, MergePlan &plan)
{
    size_t longest = 0;
    for (const Candidate &candidate : candidates)
        longest = std::max(longest, candidate.choices.size());
    std::map<std::pair<int, Choices>, std::map<int, size_t>> groups;
    for (size_t fromEnd = 1; fromEnd <= longest; ++fromEnd) {
        for (size_t index = 0; index < candidates.size(); ++index) {
            Choices rest = candidates[index].choices;
            if (rest.size() < fromEnd)
                continue;
            const Choice choice = *(rest.end() - fromEnd);
            rest.erase(rest.end() - fromEnd);
            Choices key = rest;
            std::ranges::sort(key);
            std::map<int, size_t> &sides = groups[{choice.test, std::move(key)}];
            sides[choice.side] = index;
            if (std::ssize(sides) < tree.test(choice.test).sides)
                continue;
            MergePlan::Step &step = plan.steps.emplace_back(MergePlan::Step{.test = choice.test});
            std::vector<size_t> joined;
            for (const size_t member : std::views::values(sides))
                step.sources.push_back(candidates[joined.emplace_back(member)].source);
            std::ranges::sort(joined, std::greater());
            for (const size_t member : joined)
                candidates.erase(candidates.begin() + member);
            candidates.push_back({std::move(rest), {static_cast<int>(plan.steps.size()) - 1, true}});
            return true;
        }
    }
    return false;
}

void placeSteps(GuardTree &tree, MergePlan &plan)
{
    if (plan.steps.empty())
        return;
    plan.steps.back().fork = tree.forkUnder(plan.guard, plan.steps.back().test);
    for (const MergePlan::Step &step : plan.steps | std::views::reverse) {
        for (int side = 0; side < std::ssize(step.sources); ++side) {
            if (const MergePlan::Source source = step.sources[side]; source.isStep) {
                MergePlan::Step &inner = plan.steps[source.index];
                inner.fork = tree.forkUnder(tree.fork(step.fork).firstSide + side, inner.test);
            }
        }
    }
}

std::optional<MergePlan> planPlainChoice(const GuardTree &tree, const std::vector<Guard> &inputs)
{
    const int fork = inputs[0] > GuardTree::always ? tree.forkOf(inputs[0]) : -1;
    if (fork < 0 || tree.test(tree.fork(fork).test).sides != std::ssize(inputs))
        return std::nullopt;
    MergePlan::Step step = {.test = tree.fork(fork).test, .fork = fork};
    step.sources.resize(inputs.size(), {-1});
    for (int index = 0; index < std::ssize(inputs); ++index) {
        const int side = inputs[index] - tree.fork(fork).firstSide;
        if (side < 0 || side >= std::ssize(inputs) || step.sources[side].index >= 0)
            return std::nullopt;
        step.sources[side] = {index};
    }
    return MergePlan{.steps = {std::move(step)}, .result = {0, true}, .guard = tree.fork(fork).parent};
}

} // namespace

std::optional<MergePlan> planMerge(GuardTree &tree, const std::vector<Guard> &inputs)
{
    if (auto plain = inputs.empty() ? std::nullopt : planPlainChoice(tree, inputs))
        return plain;
    MergePlan plan;
    for (const Guard guard : inputs) {
        if (guard != GuardTree::never)
            plan.guard = plan.guard == GuardTree::never ? guard : tree.commonAncestor(plan.guard, guard);
    }
    if (plan.guard == GuardTree::never)
        return plan;
    if (inputs.size() > maxInputsInATree)
        return std::nullopt;
    std::vector<Candidate> candidates;
    for (int index = 0; index < std::ssize(inputs); ++index) {
        if (inputs[index] != GuardTree::never)
            candidates.push_back({tree.choicesBelow(plan.guard, inputs[index]), {index}});
    }
    while (candidates.size() > 1) {
        if (!joinSiblings(tree, candidates, plan))
            return std::nullopt;
    }
    for (const Choice choice : candidates[0].choices)
        plan.guard = tree.with(plan.guard, choice);
    plan.result = candidates[0].source;
    placeSteps(tree, plan);
    return plan;
}

MergePlan planPreference(GuardTree &tree, const std::vector<Guard> &inputs, int preferred, int fallback)
{
    MergePlan plan = {.result = {preferred}, .guard = inputs[fallback]};
    const Choices choices = tree.choicesBelow(plan.guard, inputs[preferred]);
    for (const Choice choice : choices | std::views::reverse) {
        MergePlan::Step &step = plan.steps.emplace_back(MergePlan::Step{.test = choice.test});
        step.sources.resize(tree.test(choice.test).sides, {fallback});
        step.sources[choice.side] = plan.result;
        plan.result = {static_cast<int>(plan.steps.size()) - 1, true};
    }
    placeSteps(tree, plan);
    return plan;
}

} // namespace switchyard
