#include "core/analysis/value_names.h"
#include "core/ops/control_flow.h"
#include "core/passes/structure/guards.h"
#include "core/passes/structure/structure.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

/// Reads off where each node of `original` went in its structured copy.
class ScopeReader {
public:
    ScopeReader(const Graph &original, DataflowScopes &found) : m_original(original), m_found(found) {}

    void read(const Graph &structured)
    {
        for (const Node *node : nodesWithin(structured.root())) {
            const int scope = valueOr(m_scopeOfRegion, node->parent, DataflowScopes::none);
            if (isNewOwner(*node))
                readOwner(*node, scope);
            else if (m_original.find(node->id))
                m_found.scopeOfNode[node->id] = scope;
            else if (!node->origins.empty() && m_original.find(node->origins[0]) && !structured.find(node->origins[0]))
                placeIfUnplaced(node->origins[0], scope);
        }
    }

private:
    bool isNewOwner(const Node &node) const
    {
        const Node *origin = node.origins.empty() ? nullptr : m_original.find(node.origins[0]);
        return !node.regions.empty() && origin && origin->regions.empty() && !m_original.find(node.id)
               && roleOf(*origin) != Role::Input;
    }

    void placeIfUnplaced(NodeId node, int scope)
    {
        if (m_found.scopeOfNode[node] == DataflowScopes::none)
            m_found.scopeOfNode[node] = scope;
    }

    void readOwner(const Node &owner, int scope)
    {
        const bool isFrame = roleOf(owner) == Role::Loop;
        DataflowCond cond = {.name = owner.name, .firstScope = static_cast<int>(m_found.scopes.size())};
        if (isFrame)
            m_found.scopes.push_back({.parent = scope, .name = owner.name, .ownerName = owner.name});
        for (const Region *region : owner.regions) {
            if (!isFrame)
                m_found.scopes.push_back({.kind = region->kind,
                                          .index = region->index(),
                                          .label = region->label(),
                                          .parent = scope,
                                          .name = owner.inputs[0].name(),
                                          .ownerName = owner.name,
                                          .cond = static_cast<int>(m_found.conds.size())});
            m_scopeOfRegion[region] = static_cast<int>(m_found.scopes.size()) - 1;
        }
        for (const NodeId id : owner.origins) {
            const Node *origin = m_original.find(id);
            if (!origin || !isDataflowControl(roleOf(*origin)))
                continue;
            m_found.scopeOfNode[id] = isFrame ? m_scopeOfRegion[owner.regions[0]] : scope;
            (isSwitch(*origin) ? cond.switches : cond.merges).push_back(id);
        }
        if (!isFrame)
            return m_found.conds.push_back(std::move(cond));
        for (int index = 0; const std::string &name : loopVariableNames(owner)) {
            if (const auto &origins = loopForm(owner).parameter(index++).node->origins; !origins.empty())
                m_found.variableNames.emplace(origins[0], name);
        }
    }

    const Graph &m_original;
    DataflowScopes &m_found;
    std::unordered_map<const Region *, int> m_scopeOfRegion;
};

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
    ScopeReader(original, *found).read(structured);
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
