#include "core/pipeline/given_names.h"

#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/passes/structure/dataflow_scopes.h"
#include "core/passes/structure/structure.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace switchyard {

VariableNames findVariableNames(const Graph &before, const NameLists &byLoop, Diagnostics &warnings)
{
    VariableNames found;
    if (byLoop.empty())
        return found;
    Graph graph = before.clone();
    PassReport ignored;
    framesToWhile(graph, ignored);
    for (const Node *loop : nodesWithin(graph.root())) {
        const auto names = byLoop.find(loop->name);
        if (names == byLoop.end() || !isLoop(roleOf(*loop)))
            continue;
        const LoopForm form = loopForm(*loop);
        const int count = static_cast<int>(names->second.size());
        // TensorFlow 2 puts a counter and its limit before the user's variables, and captures after them.
        const bool hasCounter = form.carriedCount >= count + 2 && loop->inputs[0].name().ends_with("loop_counter");
        if (count > form.carriedCount) {
            warnings.push_back({.node = loop->name,
                                .cause = fmt::format("The workspace's structure names {}, but the loop carries {}.",
                                                     counted(count, "value"), form.carriedCount),
                                .remedy = "Give it one leaf for each loop variable."});
            continue;
        }
        for (const Region *region : loop->regions) {
            for (int i = 0; i < count; ++i)
                found[region->parameters[form.firstParameter + i + (hasCounter ? 2 : 0)]->origins[0]] =
                    names->second[i];
        }
    }
    return found;
}

void nameVariables(Graph &graph, const VariableNames &names)
{
    for (Node *node : names.empty() ? std::vector<Node *>{} : nodesAndParametersWithin(graph.root())) {
        const auto name = node->isParameter() ? names.find(node->origins[0]) : names.end();
        if (name != names.end() && !name->second.empty())
            node->nameOutput(0, name->second);
    }
}

void nameResults(Graph &graph, const NameLists &byNode)
{
    if (byNode.empty())
        return;
    for (Node *node : nodesWithin(graph.root())) {
        const auto names = byNode.find(node->name);
        if (names == byNode.end() || !isConditional(roleOf(*node)))
            continue;
        for (int i = 0; i < std::min<int>(node->outputCount(), names->second.size()); ++i)
            node->nameOutput(i, names->second[i]);
    }
}

void nameFormerMerges(Graph &structured, const Graph &before, const NameLists &byNode)
{
    if (byNode.empty())
        return;
    std::map<std::string, std::string> byMerge;
    for (const DataflowCond &cond : findDataflowScopes(before).conds) {
        const auto names = byNode.find(cond.name);
        for (size_t i = 0; names != byNode.end() && i < std::min(names->second.size(), cond.merges.size()); ++i)
            byMerge[before.find(cond.merges[i])->name] = names->second[i];
    }
    for (Node *node : nodesWithin(structured.root())) {
        for (int i = 0; isConditional(roleOf(*node)) && i < node->outputCount(); ++i) {
            if (const auto named = byMerge.find(node->output(i).name()); named != byMerge.end())
                node->nameOutput(i, named->second);
        }
    }
}

} // namespace switchyard
