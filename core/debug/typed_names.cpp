#include "core/debug/typed_names.h"

#include "core/analysis/value_names.h"
#include "core/graph/moved_outputs.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

/// Null if the stage has nothing that is sure to be the same.
Value heirOf(const ControlMap &map, Value old)
{
    const Ancestry &ancestry = map.ancestry();
    if (const Tensor *constant = constantOf(*old.node)) {
        for (const Node *node : nodesWithin(map.graph().root())) {
            if (constantOf(*node) && std::ranges::count(node->origins, old.node->id) > 0
                && *constantOf(*node) == *constant)
                return node->output();
        }
        return {};
    }
    NodeId id = old.node->id;
    while (!map.graph().find(id) && ancestry.mergedInto.contains(id))
        id = ancestry.mergedInto.at(id);
    const Node *heir = map.graph().find(id);
    if (!heir || old.index >= heir->outputCount() || hasMoved(heir->output(old.index)))
        return {};
    // Inlining only lengthens a name. A value that took another's may have taken over its work too.
    const std::string nameInFile = ancestry.before->find(id)->output(old.index).name();
    const Value value = heir->output(old.index);
    return value.name() == nameInFile || isEndingOf(nameInFile, value.name()) ? value : Value();
}

/// Leaves out those that the name picks by a number that the file gives to another output.
Values withoutMisnumbered(const ControlMap &map, std::string_view name, Values found)
{
    const Graph *before = map.ancestry().before.get();
    const auto isOrEnds = [](std::string_view ending, std::string_view whole) {
        return ending == whole || isEndingOf(ending, whole);
    };
    std::erase_if(found, [&](Value value) {
        const Node &node = *value.node;
        const bool isByOwnName =
            value.index < std::ssize(node.outputNames) && isOrEnds(name, node.outputNames[value.index]);
        const bool isByNumber =
            isOrEnds(name, node.name) || isOrEnds(name, node.name + ":" + std::to_string(value.index));
        return before && before->find(node.id) && hasMoved(value) && isByNumber && !isByOwnName;
    });
    return found;
}

} // namespace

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
    Values found = withoutMisnumbered(map, name, map.findValues(name));
    const auto isVariable = [](Value value) { return value.node->isParameter() || roleOf(*value.node) == Role::Merge; };
    if (!shown.empty() && !std::ranges::all_of(found, isVariable))
        found.clear();
    for (const Value &variable : shown) {
        if (std::ranges::count(found, variable) == 0)
            found.push_back(variable);
    }
    return found;
}

Values valuesEndingIn(const ControlMap &map, std::string_view ending)
{
    const auto nodes = filtered(nodesAndParametersWithin(map.graph().root()), [](const Node *node) {
        return !node->isParameter() || node->parent->kind != RegionKind::Condition;
    });
    return withoutMisnumbered(map, ending, valuesEndingIn(nodes, std::string(ending)));
}

Values heirsOf(const ControlMap &map, const Values &inFile)
{
    Values heirs = transformed(inFile, [&map](Value old) { return heirOf(map, old); });
    std::erase(heirs, Value());
    return heirs;
}

bool isNamed(const Node &node, const std::string &name, const ControlMap &map)
{
    const bool standsForFrame = roleOf(node) == Role::LoopCond;
    return node.name == name || (standsForFrame && map.loopName(node) == name)
           || std::ranges::find(node.outputNames, name) != node.outputNames.end();
}

std::optional<std::string> presentNodeName(const ControlMap &map, const std::string &name)
{
    const auto namesakesIn = [&name](const ControlMap &names) {
        return filtered(nodesWithin(names.graph().root()),
                        [&](const Node *node) { return isNamed(*node, name, names); });
    };
    if (name.empty() || !namesakesIn(map).empty())
        return name;
    const Graph *before = map.ancestry().before.get();
    const std::vector<Node *> inFile = before ? namesakesIn(ControlMap(*before)) : std::vector<Node *>();
    if (inFile.empty())
        return std::nullopt;
    const Value heir = inFile.size() == 1 && inFile[0]->outputCount() > 0 ? heirOf(map, inFile[0]->output()) : Value();
    return heir ? heir.node->name : name;
}

std::string fullNodeName(const ControlMap &map, const std::string &typed, bool wantsLoop)
{
    if (const std::optional<std::string> present = presentNodeName(map, typed))
        return *present;
    std::vector<std::string> names;
    for (const Node *node : nodesWithin(map.graph().root())) {
        if (iterates(*node) || roleOf(*node) == Role::LoopCond)
            names.push_back(map.loopName(*node));
        if (!wantsLoop && !constantOf(*node))
            names.push_back(node->name);
    }
    return fullNameAmong(typed, names, wantsLoop ? "loop" : "node");
}

} // namespace switchyard
