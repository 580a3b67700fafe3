#include "core/pipeline/variable_naming.h"

#include "core/analysis/stable_names.h"
#include "core/analysis/value_names.h"
#include "core/exec/frame_plan.h"
#include "core/graph/tensor_path.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/pipeline/variable_words.h"
#include "core/support/ranges.h"

#include <set>

namespace switchyard {
namespace {

/// What can be typed already and has no scope, so that a word could be taken for it.
std::set<std::string> plainNamesIn(const Graph &graph)
{
    std::set<std::string> names;
    const auto note = [&names](const std::string &name) {
        if (name.find('/') == std::string::npos)
            names.insert(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
    };
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        note(node->name);
        std::ranges::for_each(node->outputNames, note);
    }
    std::ranges::for_each(graph.inputs, note, &GraphInput::name);
    std::ranges::for_each(graph.outputNames, note);
    return names;
}

void show(const Node &loop, int index, const std::vector<std::string> &names, Graph &before)
{
    for (const Region *region : loop.regions) {
        Node &parameter = *region->parameters[loopForm(loop).firstParameter + index];
        setShownNames(parameter, names);
        Node *origin = parameter.origins.empty() ? nullptr : before.find(parameter.origins.front());
        if (origin && loopVariableOf(*origin))
            setShownNames(*origin, names);
    }
}

/// Names the count of iterations and the scanned slices.
void nameSteps(const Node &loop, std::set<std::string> used, const std::set<std::string> &taken, Graph &before)
{
    for (const Region *outer = loop.parent; outer; outer = outer->enclosing()) {
        for (const Node *parameter : outer->parameters)
            std::ranges::copy(shownNamesOf(parameter->output()), std::inserter(used, used.end()));
    }
    for (Node *parameter : loopForm(loop).body->parameters) {
        const std::string word = wordForStep(*parameter);
        if (word.empty())
            continue;
        const auto isFree = [&](const std::string &name) {
            return name == lastPartOf(parameter->output().name()) || (!taken.contains(name) && !used.contains(name));
        };
        std::string name = word;
        for (int count = 2; !isFree(name); ++count)
            name = word == "i" && count <= 3 ? std::string(1, "jk"[count - 2]) : word + "_" + std::to_string(count);
        used.insert(name);
        setShownNames(*parameter, {name});
        if (Node *origin = parameter->origins.empty() ? nullptr : before.find(parameter->origins.front());
            origin && origin->isParameter())
            setShownNames(*origin, {name});
    }
}

} // namespace

void nameLoopVariables(Graph &graph, Graph &before, const NameLists &given)
{
    const std::vector<Node *> loops =
        filtered(nodesWithin(graph.root()), [](const Node *node) { return isLoop(*node); });
    if (loops.empty())
        return;
    const auto stable = transformed(loops, [](const Node *loop) { return stableVariableNames(*loop); });
    std::set<std::string> taken = plainNamesIn(before);
    for (const std::vector<std::string> &names : stable)
        taken.insert(names.begin(), names.end());

    // An outer loop comes first, so an inner variable can be named after the one that it starts from.
    for (size_t at = 0; at < loops.size(); ++at) {
        const std::vector<std::string> words = wordsForVariables(graph, *loops[at], stable[at]);
        std::set<std::string> used;
        std::map<std::string, int> counts;
        for (int index = 0; index < std::ssize(words); ++index) {
            const auto isFree = [&](const std::string &name) {
                return name == stable[at][index] || !taken.contains(name);
            };
            std::string name;
            while (name.empty() || !isFree(name) || !used.insert(name).second) {
                const int count = ++counts[words[index]];
                name = words[index] + (count > 1 ? "_" + std::to_string(count) : "");
                name += isFree(name) ? "" : "'";
            }
            const Node &variable = *loopForm(*loops[at]).parameter(index).node;
            std::vector<std::string> names =
                given.empty() ? std::vector<std::string>() : valueOr(given, variablePath(variable, before), {});
            names.push_back(name);
            show(*loops[at], index, names, before);
        }
        if (!loopForm(*loops[at]).condition)
            nameSteps(*loops[at], std::move(used), taken, before);
    }
}

const Node *loopVariableOf(const Node &node)
{
    if (!node.isParameter())
        return isLoopMerge(node) ? &node : nullptr;
    const LoopForm form = loopForm(*node.parent->owner);
    const int index = parameterIndex(node) - form.firstParameter;
    return index >= 0 && index < form.carriedCount ? form.parameter(index).node : nullptr;
}

std::string variablePath(const Node &variable, const Graph &before)
{
    const Node *origin = variable.origins.empty() ? nullptr : before.find(variable.origins.front());
    return origin && loopVariableOf(*origin) ? tensorPath(origin->output()) : "";
}

} // namespace switchyard
