#include "core/debug/typed_names.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/name_parts.h"

namespace switchyard {

const std::string &shownVariableName(const ControlMap &map, Value variable)
{
    const std::span<const std::string> names = shownNamesOf(variable);
    return names.empty() ? map.variableName(variable) : names.front();
}

Values valuesCalled(const ControlMap &map, std::string_view name)
{
    Values shown;
    for (const Node *node : nodesAndParametersWithin(map.graph().root())) {
        // A While's condition has the same variables as its body.
        const bool isCopy = node->isParameter() && node->parent->kind == RegionKind::Condition;
        if (!isCopy && std::ranges::count(shownNamesOf(node->output()), name) > 0)
            shown.push_back(node->output());
    }
    Values found = map.findValues(name);
    const auto isVariable = [](Value value) { return value.node->isParameter() || roleOf(*value.node) == Role::Merge; };
    if (!shown.empty() && !std::ranges::all_of(found, isVariable))
        found.clear();
    for (const Value &variable : shown) {
        if (std::ranges::count(found, variable) == 0)
            found.push_back(variable);
    }
    return found;
}

std::string fullNodeName(const ControlMap &map, const std::string &typed, bool wantsLoop)
{
    std::vector<std::string> names;
    for (const Node *node : nodesWithin(map.graph().root())) {
        if (node->name == typed || std::ranges::count(node->outputNames, typed) > 0)
            return typed;
        if (iterates(*node) || roleOf(*node) == Role::LoopCond)
            names.push_back(map.loopName(*node));
        if (!wantsLoop && !constantOf(*node))
            names.push_back(node->name);
    }
    return fullNameAmong(typed, names, wantsLoop ? "loop" : "node");
}

} // namespace switchyard
