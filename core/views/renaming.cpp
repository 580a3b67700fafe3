#include "core/views/renaming.h"

#include "core/analysis/value_names.h"
#include "core/debug/typed_names.h"
#include "core/ops/control_flow.h"
#include "core/pipeline/variable_naming.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace switchyard {
namespace {

/// Null for a frame's Merge.
const Node *loopOf(const Node &variable)
{
    return variable.isParameter() ? variable.parent->owner : nullptr;
}

bool shareALoop(const Graph &graph, const Node &first, const Node &second)
{
    if (loopOf(first) || loopOf(second) || !graph.scopes)
        return loopOf(first) == loopOf(second);
    return graph.scopes->scopeOfNode[first.id] == graph.scopes->scopeOfNode[second.id];
}

} // namespace

std::vector<const Node *> variablesToRename(const Node &node, const Conversion &conversion)
{
    if (!conversion.faults().empty())
        return {};
    const Graph &before = conversion.before();
    std::vector<const Node *> variables = {loopVariableOf(node)};
    for (int index = 0; index < loopForm(node).carriedCount; ++index)
        variables.push_back(loopForm(node).parameter(index).node);
    std::erase_if(variables, [&before](const Node *variable) {
        return !variable || shownNamesOf(variable->output()).empty() || variablePath(*variable, before).empty();
    });
    return variables;
}

void requireFreeName(const Graph &graph, const Node &variable, const std::string &name)
{
    static const RE2 plain(R"([A-Za-z_][\w.']*)");
    static const RE2 reserved("and|or|not|[Tt]rue|[Ff]alse|(?i:nan|inf|infinity)");
    if (!RE2::FullMatch(name, plain) || RE2::FullMatch(name, reserved))
        throw Error(fmt::format("A watch could not spell the name '{}'.", name),
                    "Use letters, digits, _ and dots, begin with a letter, and avoid words such as 'and'.");
    // Variables of different loops may be namesakes, since a watch takes the one that the run is nearest to.
    for (const Value &other : valuesCalled(ControlMap(graph), name)) {
        const Node *namesake = loopVariableOf(*other.node);
        if (namesake != &variable && (!namesake || shareALoop(graph, *namesake, variable)))
            throw Error(
                fmt::format("'{}' already means {}.", name, namesake ? "another variable of this loop" : "a tensor"),
                "Choose another name.");
    }
}

void renameVariable(ModelOptions &options, const std::string &path, const std::string &name)
{
    if (name.empty())
        options.variableNames.erase(path);
    else
        options.variableNames[path] = {name};
}

bool differInNamesOnly(const Conversion &first, const Conversion &second)
{
    ModelOptions renamed = first.options;
    renamed.variableNames = second.options.variableNames;
    return first.model == second.model && first.options != second.options && renamed == second.options;
}

} // namespace switchyard
