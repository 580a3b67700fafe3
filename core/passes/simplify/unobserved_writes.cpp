#include "core/passes/simplify/unobserved_writes.h"

#include "core/analysis/effects.h"
#include "core/analysis/variable_uses.h"
#include "core/ops/op.h"
#include "core/passes/simplify/prune.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

/// The known ops that are given no resource but these variables.
std::unordered_set<NodeId> usersOfOnly(const std::vector<VariableUses> &variables)
{
    std::unordered_set<uint64_t> aliases;
    for (const VariableUses &variable : variables)
        std::ranges::transform(variable.aliases, std::inserter(aliases, aliases.end()), keyOf);
    const auto isOtherResource = [&aliases](Value input) {
        return (input.type().dtype == DType::Resource || isRef(input)) && !aliases.contains(keyOf(input));
    };
    std::unordered_set<NodeId> users;
    for (const VariableUses &variable : variables) {
        for (const Node *user : variable.users) {
            if (isKnown(*user) && user->regions.empty() && std::ranges::none_of(user->inputs, isOtherResource))
                users.insert(user->id);
        }
    }
    return users;
}

/// Takes the nodes off the control results, as well as each owner that is left with no effect. Returns what goes.
std::vector<NodeId> dropEffects(Graph &graph, std::unordered_set<NodeId> dropped)
{
    const auto hasNoEffects = [](const Region *region) { return region->controlResults.empty(); };
    const std::vector<Region *> regions = regionsWithin(graph.root());
    for (Region *region : regions | std::views::reverse) {
        const bool changed = std::erase_if(region->controlResults,
                                           [&dropped](const Node *effect) { return dropped.contains(effect->id); })
                             > 0;
        if (changed && region->owner && std::ranges::all_of(region->owner->regions, hasNoEffects))
            dropped.insert(region->owner->id);
    }
    return prune(graph);
}

} // namespace

bool dropUnobservedWrites(Graph &graph, PassContext &context)
{
    // This is optimistic: drop the writes of all variables from a copy, keep those of any that it still needs, repeat.
    std::vector<VariableUses> unobserved = findVariableUses(graph);
    for (size_t observedCount = 1; observedCount > 0 && !unobserved.empty();) {
        Graph trial = graph.clone();
        dropEffects(trial, usersOfOnly(unobserved));
        observedCount = std::erase_if(unobserved, [&trial](const VariableUses &variable) {
            return std::ranges::any_of(variable.nodes, [&trial](const Node *node) { return trial.find(node->id); });
        });
    }
    if (unobserved.empty())
        return false;
    const auto names = transformed(unobserved, [](const VariableUses &variable) { return variable.nodes[0]->name; });
    const std::string reason = "They only served to write " + quotedList(names) + ", which no output needs.";
    return context.report.addSweep(RewriteKind::DroppedDead, reason, dropEffects(graph, usersOfOnly(unobserved)));
}

} // namespace switchyard
