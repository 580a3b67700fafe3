#include "core/analysis/stable_names.h"
#include "core/ops/control_flow.h"
#include "core/passes/structure/guards.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

using ScopeOfRegion = std::unordered_map<const Region *, int>;

/// Adds the scopes of a loop or a conditional that structuring made, and that lies in `scope`.
void readOwner(const Node &owner, int scope, const Graph &original, DataflowScopes &found, ScopeOfRegion &scopeOfRegion)
{
    const bool isFrame = roleOf(owner) == Role::Loop;
    DataflowCond cond = {.name = owner.name, .firstScope = static_cast<int>(found.scopes.size())};
    if (isFrame)
        found.scopes.push_back({.parent = scope, .name = owner.name, .ownerName = owner.name});
    for (const Region *region : owner.regions) {
        if (!isFrame)
            found.scopes.push_back({.kind = region->kind,
                                    .index = region->index(),
                                    .label = region->label(),
                                    .parent = scope,
                                    .name = owner.inputs[0].name(),
                                    .ownerName = owner.name,
                                    .cond = static_cast<int>(found.conds.size())});
        scopeOfRegion[region] = static_cast<int>(found.scopes.size()) - 1;
    }
    for (const NodeId id : owner.origins) {
        const Node *origin = original.find(id);
        if (!origin || !isDataflowControl(roleOf(*origin)))
            continue;
        found.scopeOfNode[id] = isFrame ? scopeOfRegion[owner.regions[0]] : scope;
        (isSwitch(*origin) ? cond.switches : cond.merges).push_back(id);
    }
    if (!isFrame)
        return found.conds.push_back(std::move(cond));
    for (int index = 0; const std::string &name : stableVariableNames(owner)) {
        if (const auto &origins = loopForm(owner).parameter(index++).node->origins; !origins.empty())
            found.variableNames.emplace(origins[0], name);
    }
}

} // namespace

bool hasDataflowControl(const Region &region)
{
    return std::ranges::any_of(nodesWithin(region), [](const Node *node) { return isDataflowControl(roleOf(*node)); });
}

std::shared_ptr<const DataflowScopes> readScopes(const Graph &original, const Graph &structured, bool isComplete)
{
    if (!hasDataflowControl(original.root()))
        return nullptr;
    const auto found = std::make_shared<DataflowScopes>(DataflowScopes{.isComplete = isComplete});
    found->scopeOfNode.assign(original.idLimit(), DataflowScopes::none);
    ScopeOfRegion scopeOfRegion;
    for (const Node *node : nodesWithin(structured.root())) {
        const int scope = valueOr(scopeOfRegion, node->parent, DataflowScopes::none);
        const Node *origin = node->origins.empty() ? nullptr : original.find(node->origins[0]);
        if (original.find(node->id))
            found->scopeOfNode[node->id] = scope;
        else if (origin && !node->regions.empty() && origin->regions.empty() && roleOf(*origin) != Role::Input)
            readOwner(*node, scope, original, *found, scopeOfRegion);
        else if (origin && !structured.find(origin->id) && found->scopeOfNode[origin->id] == DataflowScopes::none)
            found->scopeOfNode[origin->id] = scope;
    }
    return found;
}

DataflowScopes findDataflowScopes(const Graph &graph)
{
    if (graph.scopes && graph.scopes->isComplete)
        return *graph.scopes;
    const DataflowScopes none = {.scopeOfNode = std::vector(graph.idLimit(), DataflowScopes::none)};
    if (!hasDataflowControl(graph.root()))
        return none;
    Graph structured = graph.clone();
    for (Node *node : nodesAndParametersWithin(structured.root()))
        node->origins = {node->id};
    try {
        PassContext unreported;
        framesToWhile(structured, unreported);
        switchMergeToIf(structured, unreported);
    } catch (const Error &) {
        return none;
    }
    return *readScopes(graph, structured, true);
}

} // namespace switchyard
